"""The parts of table.json, evaluation.json, fits.json and the manifests that are compared.

These records accept the files of every release, so they ignore unknown keys and list former names.
"""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from fitstudy.diff.sources import ResultSource


class StoredRecord(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def from_file(cls, source: ResultSource, path: Path) -> Self:
        """Parse the JSON file `path` of `source`, or raise StudyError."""
        try:
            return cls.model_validate_json(source.read_file(path))
        except ValidationError:
            raise source.create_error(path) from None


class StoredTable(StoredRecord):
    columns: list[tuple[str, list[str] | None, bool]]  # name, levels, has_missing
    features: list[str]
    counts: dict[str, int]


class StoredEstimate(StoredRecord):
    value: float
    low: float | None = None
    high: float | None = None


class StoredProtocol(StoredRecord):
    train_row_count: int = Field(validation_alias=AliasChoices("train_row_count", "train_rows"))
    test_row_count: int = Field(validation_alias=AliasChoices("test_row_count", "test_rows"))


class StoredTuningResult(StoredRecord):
    label: str | None


class StoredSweep(StoredRecord):
    tuning_result: StoredTuningResult = Field(
        validation_alias=AliasChoices("tuning_result", "choice")
    )


class StoredEvaluation(StoredRecord):
    task: Literal["classification", "regression"]
    metric: str
    classes: list[str]
    protocol: StoredProtocol = Field(validation_alias=AliasChoices("protocol", "design"))
    scores: dict[str, dict[str, dict[str, StoredEstimate]]]  # by label, split and metric
    ranked_on: str  # release 0.1.0 ranked on the test rows
    ranking: Annotated[list[str], Field(min_length=1)]
    sweeps: dict[str, StoredSweep]

    @property
    def selected_label(self) -> str:
        """The first model of the ranking, with its tuned options if it is swept."""
        sweep = self.sweeps.get(self.ranking[0])
        return (sweep and sweep.tuning_result.label) or self.ranking[0]


class StoredCoefficient(StoredEstimate):
    class_name: str
    term: str
    std_error: float | None = None
    standardized_value: float | None = None


class StoredFit(StoredRecord):
    coefficients: list[StoredCoefficient]
    reference_levels: dict[str, str] = {}


class StoredManifest(StoredRecord):
    document: str = ""  # release 0.1.0 stored neither
    inputs: dict[str, str | None] = {}


class StoredFits(StoredRecord):
    fits: dict[str, StoredFit]  # by label
