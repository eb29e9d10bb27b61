"""Recognizing the files that fitstudy 0.1.0 wrote.

This module is frozen. Its classes repeat the options of 0.1.0 with their types, order and defaults,
because that version's manifests hold a digest of the options that differ from the defaults.
"""

import codecs
import itertools
import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from fitstudy.atomic_io import read_json
from fitstudy.paths import REPORTS, STATE, get_manifest_path, list_files
from fitstudy.pipeline.hashing import compute_value_digest, get_file_digest

MARKER_DIRECTORY = STATE / "generated"  # an empty file for each file written below reports/
# The last line of a finished job's log, or the first frame of a failed job's traceback.
LOG_PATTERN = re.compile(rb': \d+\.\d\d s, threads: \d+\n|fitstudy/pipeline/runner\.py", line \d')

_DEFAULT_METRICS = {"classification": "accuracy", "regression": "rmse"}
_DEFAULT_L2 = {"svm": 1.0, "network": 0.01}
_HEADER_NAMES = {"none": 0, "false": 0, "true": 1}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}

type _Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
type _FileName = Annotated[str, AfterValidator(lambda path: Path(path).name)]
type _Encoding = Annotated[str, AfterValidator(lambda name: name and codecs.lookup(name).name)]
type _Separator = Annotated[str, AfterValidator(lambda name: _SEPARATOR_NAMES.get(name, name))]
type _Header = Annotated[
    int, BeforeValidator(lambda line: _HEADER_NAMES.get(str(line).lower(), line))
]


class _LegacySection(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _LegacyData(_LegacySection):
    path: _FileName
    where: dict[str, _Names] = {}
    exclude: dict[str, _Names] = {}
    url: str | None = Field(None, exclude=True)
    sha256: str | None = Field(None, exclude=True)
    credit: str | None = Field(None, exclude=True)
    encoding: _Encoding | None = None
    sheet: str | None = None
    separator: _Separator | None = None
    decimal: str | None = None
    header: _Header | None = None
    missing: _Names | None = None
    categorical: _Names = ()
    match_case: bool = False


class _LegacySplit(_LegacySection):
    column: str | None = None
    test_from: float | Annotated[date, BeforeValidator(date.fromisoformat)] | None = None
    test: _Names | None = None
    test_path: _FileName | None = None
    test_fraction: float = 0.25
    seed: int = 0
    group: str | None = None


class _LegacyCrossValidation(_LegacySection):
    folds: int = 5
    repeats: int | None = None
    seed: int = 0


class _LegacySettings(_LegacySection):
    kind: str
    features: _Names | None = None
    degree: int = 1
    interactions: bool = True
    by: str | None = None
    by_features: _Names | None = None
    intercept: bool = True
    l2: float = 0.0
    standardize: bool = True
    solver: str = "auto"
    learning_rate: float | None = None
    max_steps: int | None = None
    multiclass: str = "softmax"
    loss: str = "cross_entropy"
    smoothing: float = 1.0
    threshold: float = 0.0
    gap: float = 1e-6
    hidden: int = 8
    layers: int = 1
    seed: int = 0
    shuffle: bool = True


class _LegacyStudy(_LegacySection):
    name: str
    title: str = Field("", exclude=True)
    data: _LegacyData
    task: str
    target: str
    features: _Names | None = None
    split: _LegacySplit = _LegacySplit()
    cv: _LegacyCrossValidation = _LegacyCrossValidation()
    resamples: int = 0
    metric: str
    models: dict[str, Any]


class LegacyModelProvenance(NamedTuple):
    """What the manifests of 0.1.0 say about a study's stored models."""

    is_same_study: bool
    is_same_table: bool  # whether the fit job followed the table job that ran last
    data_digests: dict[str, str | None]


def read_legacy_model_provenance(
    study_name: str, content: Mapping[str, Any]
) -> LegacyModelProvenance | None:
    """Compare the parsed study file `content` with the manifests, or return None without any."""
    table_job_name = f"{study_name}/table"
    table_path = get_manifest_path(table_job_name)
    try:
        fit = read_json(get_manifest_path(f"{study_name}/fit"))
        return LegacyModelProvenance(
            is_same_study=fit["settings"] == compute_legacy_fit_digest(study_name, content),
            is_same_table=fit["after"][table_job_name] == get_file_digest(table_path),
            data_digests=dict(read_json(table_path)["data"]),
        )
    except OSError, ValueError, TypeError, KeyError:
        return None


def compute_legacy_fit_digest(study_name: str, content: Mapping[str, Any]) -> str | None:
    """Return the settings digest of 0.1.0's fit job, or None if `content` uses a later option."""
    models = {**content["models"], "baseline": {"kind": "baseline", "features": []}}
    try:
        sweeps = {name: _expand_sweep(name, options) for name, options in models.items()}
        kinds = {sweep[0]["settings"]["kind"] for sweep in sweeps.values()}
        task = content.get("task", "regression" if "linear" in kinds else "classification")
        options = {"name": study_name, "task": task, "metric": _DEFAULT_METRICS[task], **content}
        if options.get("split") == "none":
            options["split"] = {"test_fraction": 0}
        study = _LegacyStudy.model_validate({**options, "models": sweeps})
    except ValueError:
        return None
    return compute_value_digest(study.model_dump(mode="json", exclude_defaults=True))


def list_legacy_marked_files() -> list[Path]:
    """Return the report files that 0.1.0 marked as generated."""
    return [REPORTS / path.relative_to(MARKER_DIRECTORY) for path in list_files(MARKER_DIRECTORY)]


def _expand_sweep(name: str, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    choices = {
        key: value if isinstance(value, list) and not key.endswith("features") else [value]
        for key, value in options.items()
    }
    variants = []
    for values in itertools.product(*choices.values()):
        point = dict(zip(choices, values, strict=True))
        settings = _LegacySettings.model_validate(
            {"l2": _DEFAULT_L2.get(point["kind"], 0), **point}
        )
        if settings.kind == "baseline" and settings.features is None:
            settings.features = ()
        swept = {key: getattr(settings, key) for key in choices if len(choices[key]) > 1}
        suffix = " ".join(f"{key}={str(swept[key]).lower().removesuffix('.0')}" for key in swept)
        variants.append(
            {
                "label": f"{name}[{suffix}]" if swept else name,
                "swept": swept,
                "settings": settings.model_dump(mode="json", exclude_defaults=True),
            }
        )
    return variants
