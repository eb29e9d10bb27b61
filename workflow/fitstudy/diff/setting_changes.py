"""Changes in a study file, as it is spelled. It is parsed, but never loaded as a study.

Loading would import the libraries that its models name.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fitstudy.archive.constants import is_in_data_directory
from fitstudy.diff.records import StoredManifest
from fitstudy.diff.sources import ResultSource
from fitstudy.paths import get_manifest_path, get_study_file, get_study_paths
from fitstudy.pipeline.jobs import compute_document_digest, format_job_name
from fitstudy.study.data_options import ALL_COLUMNS, DataOptions
from fitstudy.study.schema import SplitOptions, Study
from fitstudy.study.yaml_parser import MAX_BYTES, YamlDocument
from fitstudy.tables.extract_metadata import SIGNATURE

MAX_VALUE_LENGTH = 80
UNSET_TEXT = "(not set)"
TABLE_KEYS = (("data", "path"), ("split", "test_path"))
# `archive` removes or rewrites these for an extract. Their effect shows in the rows and columns.
REWRITTEN_KEYS = (
    *TABLE_KEYS,
    *(("data", key) for key in ("url", "sha256", "where", "exclude")),
    ("split", "test"),
)
COLUMN_KEYS = ("categorical", "verbatim", "missing")  # of `data`; reduced to the extract's columns


class StudySettings(NamedTuple):
    content: dict[str, Any]
    has_extract: bool  # whether it reads an archive's extract in place of the original table


def read_settings(source: ResultSource, study_name: str) -> StudySettings:
    """Return the study file `study_name` of `source`."""
    path = get_study_file(study_name)
    if len(text := source.read_file(path)) > MAX_BYTES:
        raise source.create_error(path)
    content = YamlDocument(source.location / path, text).content
    data = content.get("data")
    if not isinstance(data, dict) or not isinstance(data.get("path"), str):
        raise source.create_error(path)
    table_path, has_extract = Path(data["path"]), False
    if is_in_data_directory(table_path) and source.has_file(table_path):
        with source.open_file(table_path) as stream:
            has_extract = stream.read(len(SIGNATURE)) == SIGNATURE
    return StudySettings(content, has_extract)


def has_later_edits(source: ResultSource, study_name: str, content: dict[str, Any]) -> bool:
    """Return whether the study file `content` or the stored table is newer than the evaluation."""
    paths = [get_manifest_path(format_job_name(study_name, stage)) for stage in ("fit", "evaluate")]
    if not all(map(source.has_file, paths)):
        return False
    fit, evaluate = (StoredManifest.from_file(source, path) for path in paths)
    split = content.get("split")
    test_path = split.get("test_path") if isinstance(split, dict) else None
    unvalidated = Study.model_construct(  # type: ignore[call-arg]
        content=content,
        data=DataOptions.model_construct(path=content["data"]["path"]),
        split=SplitOptions.model_construct(test_path=str(test_path) if test_path else None),
    )
    table_path = get_study_paths(study_name).table_metadata
    table_digest = hashlib.sha256(source.read_file(table_path)).hexdigest()
    is_same_table = evaluate.inputs.get(str(table_path), table_digest) == table_digest
    return not is_same_table or fit.document not in ("", compute_document_digest(unvalidated))


def describe_settings(
    before: StudySettings, after: StudySettings, column_names: set[str]
) -> list[str]:
    """Return `KEY: OLD -> NEW` for each changed key. `column_names` are those of both tables."""
    has_extract = before.has_extract or after.has_extract
    old, new = (_normalize_content(s.content, has_extract, column_names) for s in (before, after))
    return list(_compare_values("", old, new))


def _normalize_content(
    content: dict[str, Any], has_extract: bool, column_names: set[str]
) -> dict[str, Any]:
    """Remove what differs between a study and its archive. The columns show `features`."""
    result = {key: dict(item) if isinstance(item, dict) else item for key, item in content.items()}
    result.pop("features", None)
    for section, key in REWRITTEN_KEYS if has_extract else TABLE_KEYS:
        if isinstance(options := result.get(section), dict) and key in options:
            value = options.pop(key)
            if not has_extract:
                options[key] = Path(str(value)).name
    kept_names = {ALL_COLUMNS, *map(str.casefold, column_names)}
    for key in COLUMN_KEYS if has_extract else ():
        value = result["data"].pop(key, {})
        if isinstance(value, dict):
            value = {name: item for name, item in value.items() if name.casefold() in kept_names}
        elif key != "missing":
            names = value if isinstance(value, list) else [value]
            value = [name for name in names if str(name).casefold() in kept_names]
        if value:
            result["data"][key] = value
    return result


def _compare_values(key_path: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            name = f"{key_path}.{key}" if key_path else key
            yield from _compare_values(name, old.get(key), new.get(key))
    elif old != new:
        yield f"{key_path}: {_truncate_value(old)} -> {_truncate_value(new)}"


def _truncate_value(value: Any) -> str:
    text = _format_value(value)
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[: MAX_VALUE_LENGTH - 1]}…"


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_format_value(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_value, value))}]"
    return UNSET_TEXT if value is None else value[:MAX_VALUE_LENGTH]
