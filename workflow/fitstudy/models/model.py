"""A fitted model of any kind."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitstudy.dataset import Column, Table
from fitstudy.errors import NumericOverflowError, StudyError
from fitstudy.models.hyperparameters import Hyperparameters
from fitstudy.models.predictors import Predictor
from fitstudy.models.preprocessing import Preprocessor
from fitstudy.models.registry import resolve_model_spec
from fitstudy.models.training_set import as_row_indices
from fitstudy.statistics.conformal import ErrorQuantiles
from fitstudy_kernels.elementary import exp
from fitstudy_kernels.models.prediction import ARGMAX, SCORES, SOFTMAX

MAX_LISTED_NAMES = 6


class FitResult(NamedTuple):
    """The result of a kind's fit function."""

    predictor: Predictor
    converged: bool = True
    step_count: int = 0
    warnings: tuple[str, ...] = ()
    redundant_terms: tuple[int, ...] = ()  # indices of constant and collinear terms
    selected_options: Mapping[str, float] = frozendict()  # the value of each `auto` option
    # Table rows and their out-of-sample scores, for a log target's smearing factor. Not stored.
    held_out_scores: tuple[np.ndarray, np.ndarray] | None = None


class DecisionThreshold(NamedTuple):
    """Of two classes, predict `class_index` if its probability is at least `probability`."""

    class_index: int
    probability: float

    def classify_rows(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the class index for each row of `probabilities`, of shape (row_count, 2)."""
        is_positive = probabilities[:, self.class_index] >= self.probability
        return np.where(is_positive, self.class_index, 1 - self.class_index)


class Retransformation(NamedTuple):
    """Converts a score on the log scale to min(exp(score) · `smearing_factor`, `upper_limit`)."""

    smearing_factor: float
    upper_limit: float | None = None


def _scale_exponential(
    scores: np.ndarray, factor: np.ndarray | float, upper_limit: float | None = None
) -> np.ndarray:
    """Return min(exp(`scores`) · `factor`, `upper_limit`), which must be finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        predictions = np.clip(exp(scores) * factor, None, upper_limit)
    if not np.isfinite(predictions).all():
        raise NumericOverflowError
    return predictions


def find_redundant_terms(pivots: np.ndarray) -> tuple[int, ...]:
    """Return the indices of the terms, excluding the intercept, whose entry in `pivots` is 0."""
    return tuple([index for index, pivot in enumerate(pivots.tolist()) if index and not pivot])


def format_convergence_warning(step_count: int, has_stalled: bool = False) -> str:
    """Return the warning for a solver that reached its step limit, or `has_stalled` before it."""
    suggestion = "Add l2" if has_stalled else "Raise max_steps or l2"
    return f"The solver stopped after {step_count:,} steps without converging. {suggestion}."


def format_names(names: list[str]) -> str:
    """Join the first MAX_LISTED_NAMES of `names` for a warning, and count the others."""
    omitted_count = len(names) - MAX_LISTED_NAMES
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(names[:MAX_LISTED_NAMES]) + suffix


@dataclass(eq=False, slots=True)
class Model:
    """A fitted preprocessor and predictor.

    The prediction methods take a `table` that has the model's `columns`, and `row_indices` into
    it, by default all. They raise NumericOverflowError if a score is not finite.

    Parameters
    ----------
    hyperparameters : Hyperparameters
    preprocessor : Preprocessor
    classes : tuple of str
        The classes that occur in the training rows. Empty for regression.
    fit_result : FitResult
    decision_threshold : DecisionThreshold, optional
    error_quantiles : ErrorQuantiles, optional
        The half widths of a regression's prediction intervals. A study sets this and
        `decision_threshold` from out-of-fold predictions.
    retransformation : Retransformation, optional
        Set if the model has `target_transform: log`.
    """

    hyperparameters: Hyperparameters
    preprocessor: Preprocessor
    classes: tuple[str, ...]
    fit_result: FitResult
    decision_threshold: DecisionThreshold | None = None
    error_quantiles: ErrorQuantiles | None = None
    retransformation: Retransformation | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that the model reads, with the levels that occur in the training rows."""
        columns, exposure = self.preprocessor.columns, self.hyperparameters.exposure_column
        if exposure is None or any(column.name == exposure for column in columns):
            return columns
        return (*columns, Column(exposure))

    @property
    def predictor(self) -> Predictor:
        return self.fit_result.predictor

    @property
    def is_probabilistic(self) -> bool:
        """Whether `predict_response` returns class probabilities."""
        return bool(self.classes) and resolve_model_spec(self.hyperparameters).is_probabilistic

    @property
    def converged(self) -> bool:
        return self.fit_result.converged

    @property
    def step_count(self) -> int:
        """The number of solver iterations; 0 for a closed-form fit."""
        return self.fit_result.step_count

    @property
    def selected_options(self) -> dict[str, float]:
        """The value that the fit chose for each option that is `auto`, such as {"l2": 3.2}."""
        return dict(self.fit_result.selected_options)

    @property
    def term_count(self) -> int:
        """The number of terms, including the intercept."""
        return len(self.preprocessor.term_names)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Messages for the user. If the fit did not converge, the first gives the reason."""
        result = self.fit_result
        if not result.redundant_terms:
            return result.warnings
        names = [self.preprocessor.term_names[index] for index in result.redundant_terms]
        warning = (
            f"Constant, or collinear with earlier terms, in the training rows: "
            f"{format_names(names)}. The fit is restricted to the subspace that the rows span."
        )
        return (*result.warnings, warning)

    def predict_response(self, table: Table, row_indices: np.ndarray | None = None) -> np.ndarray:
        """Return class probabilities if `is_probabilistic`, else class scores or predictions.

        The shape is (row_count, class_count), or (row_count, 1) for regression.
        """
        spec = resolve_model_spec(self.hyperparameters)
        if spec.select_response_transform is not None:
            transform = spec.select_response_transform(self.hyperparameters, len(self.classes))
        else:
            transform = SOFTMAX if self.classes and spec.is_probabilistic else SCORES
        response = self._predict_rows(table, row_indices, transform)
        if spec.has_log_link:
            return _scale_exponential(response, self._get_exposure(table, row_indices))
        if self.retransformation is not None:
            return _scale_exponential(response, *self.retransformation)
        return response

    def _get_exposure(self, table: Table, row_indices: np.ndarray | None) -> np.ndarray | float:
        if (name := self.hyperparameters.exposure_column) is None:
            return 1.0
        exposure = table[name] if row_indices is None else table[name][row_indices]
        if invalid_count := np.count_nonzero(~(exposure >= 0)):
            raise StudyError(
                f"exposure: '{name}' is missing or negative in {invalid_count:,} of "
                f"{len(exposure):,} rows. Correct it, or write 1 to predict a rate."
            )
        return exposure[:, None]

    def decision_function(self, table: Table, row_indices: np.ndarray | None = None) -> np.ndarray:
        """Return the untransformed scores, in the shape of `predict_response`."""
        return self._predict_rows(table, row_indices, SCORES)

    def predict_class_indices(
        self, table: Table, row_indices: np.ndarray | None = None
    ) -> np.ndarray:
        """Return, for each row, the index in `classes` of the predicted class.

        That is the class with the highest score, unless the model has a `decision_threshold`.
        """
        if self.decision_threshold is not None:
            return self.decision_threshold.classify_rows(self.predict_response(table, row_indices))
        return self._predict_rows(table, row_indices, ARGMAX)[:, 0].astype(np.int64)

    def _predict_rows(
        self, table: Table, row_indices: np.ndarray | None, output_transform: int
    ) -> np.ndarray:
        row_indices = np.arange(len(table)) if row_indices is None else as_row_indices(row_indices)
        column_count = 1 if output_transform == ARGMAX else len(self.classes) or 1
        out = np.empty((len(row_indices), column_count))
        inputs = self.preprocessor.transform(table)
        if not self.fit_result.predictor.predict(inputs, row_indices, output_transform, out):
            raise NumericOverflowError
        return out
