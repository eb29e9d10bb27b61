"""The validated content of a study file."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any, Literal

from pydantic import Field, SerializeAsAny, field_validator

from fitstudy.models.hyperparameters import Hyperparameters
from fitstudy.study.data_options import DataOptions
from fitstudy.study.section import NonEmptyStrings, Section
from fitstudy.study.validation import KeyPath

BEST_MODEL = "best"  # the stored name of the selected model, unless the study uses this name

type SplitForm = Literal["random", "last", "column", "file", "none"]
type OptionValue = bool | int | float | str


class SplitOptions(Section):
    """The `split` section. `split: none` is stored as a `test_fraction` of zero."""

    column: str | None = None
    test_from: float | date | None = None
    test: NonEmptyStrings | None = None
    test_path: str | None = None
    test_fraction: float = Field(0.25, ge=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**32)
    group: str | None = None
    ordered: bool | None = None  # None: only with `test_from`

    @property
    def is_ordered(self) -> bool:
        """Whether the rows have a time order: that of `column` for `test_from`, else the file's."""
        return self.test_from is not None if self.ordered is None else self.ordered

    @property
    def form(self) -> SplitForm:
        """How the test rows are chosen."""
        if self.test_path is not None:
            return "file"
        if self.column is not None:
            return "column"
        if self.test_fraction == 0:
            return "none"
        return "last" if self.is_ordered else "random"

    @field_validator("test_from", mode="before")
    @classmethod
    def _parse_number_or_date(cls, value: Any) -> Any:
        if value is None or isinstance(value, date):
            return value
        with suppress(TypeError, ValueError):
            if math.isfinite(float(value)):
                return float(value)
        with suppress(TypeError, ValueError):
            return date.fromisoformat(value)
        raise ValueError("expected a number, or a date such as 2024-12-31.")


class CrossValidationOptions(Section):
    """The `cv` section."""

    folds: int = Field(5, ge=2, le=100)
    repeats: int | None = Field(None, ge=1, le=100)  # None: chosen from the training row count
    seed: int = Field(0, ge=0, lt=2**32)


class ThresholdGoal(Section):
    """A `decision_threshold` such as `{sensitivity: 0.9}`."""

    rate: Literal["sensitivity", "specificity", "ppv", "npv"]
    minimum: float


class Candidate(Section):
    """One point of a model's parameter grid."""

    label: str  # such as `curved[degree=2 l2=0.1]`; the model's name if no option is swept
    swept_options: dict[str, OptionValue]
    hyperparameters: SerializeAsAny[Hyperparameters]


class Study(Section):
    """A study file with its defaults filled in. docs/study-file.md describes each key."""

    name: str
    title: str
    data: DataOptions
    task: Literal["classification", "regression"]
    target: str
    weight: str | None = None
    features: NonEmptyStrings | None = None  # None: every usable column
    split: SplitOptions = SplitOptions()
    cv: CrossValidationOptions = CrossValidationOptions()
    resamples: int = Field(0, ge=0, le=100_000)
    metric: str
    positive: str | None = None
    decision_threshold: float | ThresholdGoal | None = None
    models: dict[str, tuple[Candidate, ...]]  # in the order of the file, then `baseline`
    content: dict[str, Any] = Field({}, exclude=True)  # the parsed YAML, without defaults

    @field_validator("decision_threshold", mode="before")
    @classmethod
    def _parse_threshold(cls, value: Any) -> Any:
        with suppress(TypeError, ValueError):
            if not isinstance(value, dict) and 0 < float(value) < 1:
                return float(value)
            [(rate, minimum)] = dict(value).items()
            if 0 < float(minimum) <= 1:
                return ThresholdGoal(rate=rate.lower(), minimum=minimum)
        raise ValueError(
            "expected a probability between 0 and 1, or one goal such as {sensitivity: 0.9}. "
            "The goals are sensitivity, specificity, ppv and npv."
        )

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The candidates of all models that are fitted to rows, which excludes ensembles."""
        ensembles = self.ensembles
        grids = (grid for name, grid in self.models.items() if name not in ensembles)
        return tuple(candidate for grid in grids for candidate in grid)

    @property
    def ensembles(self) -> dict[str, tuple[str, ...]]:
        """The names of the members of each model that combines other models."""
        return {
            name: members
            for name, grid in self.models.items()
            if (members := getattr(grid[0].hyperparameters, "members", None))
        }

    @property
    def sweeps(self) -> dict[str, tuple[Candidate, ...]]:
        """The candidates of each model that sweeps an option, by model name."""
        return {name: grid for name, grid in self.models.items() if grid[0].label != name}

    @property
    def outside_models(self) -> list[str]:
        """The names of the models that another library fits."""
        return [name for name, grid in self.models.items() if grid[0].hyperparameters.libraries]

    @property
    def prediction_columns(self) -> list[str]:
        """The columns that hold provided predictions."""
        options = self.list_column_options()
        return [names[0] for key_path, names in options if key_path[-1] == "column"]

    @property
    def labels(self) -> tuple[str, ...]:
        """Each model's name, followed by the labels of its candidates if it is swept."""
        labels = (
            label
            for name, grid in self.models.items()
            for label in (name, *(candidate.label for candidate in grid))
        )
        return tuple(dict.fromkeys(labels))

    def list_column_options(self) -> list[tuple[KeyPath, tuple[str, ...]]]:
        """Return the key path and column names of each option that names columns for models."""
        options: list[tuple[KeyPath, tuple[str, ...]]] = [(("features",), self.features or ())]
        for name, grid in self.models.items():
            for option, column_names in grid[0].hyperparameters.column_options.items():
                options.append((("models", name, option), column_names))
        return options

    def list_model_columns(self, feature_names: Sequence[str]) -> list[str]:
        """Return the columns that any model reads, given the study's resolved `feature_names`."""
        names = (
            name
            for grid in self.models.values()
            for name in grid[0].hyperparameters.get_column_names(tuple(feature_names))
        )
        return list(dict.fromkeys(names))
