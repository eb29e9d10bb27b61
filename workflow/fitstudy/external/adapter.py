"""Construct, seed, fit and call a scikit-learn-compatible estimator."""

import inspect
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
lazy import pandas as pd

from fitstudy.errors import FitError, OptionError, StudyError, format_suggestion
from fitstudy.external.importing import describe_exception, import_estimator_class
from fitstudy.external.parameters import describe_parameter
from fitstudy.models.registry import Task
from fitstudy.study.positive_class import find_class
lazy from fitstudy.external.frames import FrameOptions
lazy from fitstudy.models.training_set import TrainingSet
lazy from fitstudy_kernels.runtime.state import get_thread_count

DEFAULT_SEED = 0
MAX_WARNING_COUNT = 3
TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}
THREAD_PARAMETERS = ("n_jobs", "nthread", "num_threads", "thread_count")


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted clone. `class_count` is 0 for a regressor."""

    name: str
    estimator: Any
    class_count: int
    is_probabilistic: bool
    converged: bool
    warnings: tuple[str, ...]

    def predict_response(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the result of `Model.predict_response` for `frame`, or raise FitError."""
        with _convert_exceptions(self.name):
            response = np.asarray(self._call_estimator(frame), np.float64)
        expected_shape = (len(frame), self.class_count or 1)
        if response.shape != expected_shape:
            raise FitError(f"{self.name} predicted shape {response.shape}, not {expected_shape}.")
        if not np.isfinite(response).all():
            raise FitError(f"{self.name} predicted NaN or infinity.")
        return response

    def _call_estimator(self, frame: pd.DataFrame) -> Any:
        if not self.class_count:
            return np.reshape(self.estimator.predict(frame), (len(frame), -1))
        if self.is_probabilistic:
            return self.estimator.predict_proba(frame)
        if not hasattr(self.estimator, "decision_function"):
            return np.reshape(self.estimator.predict(frame), (-1, 1)) == range(self.class_count)
        scores = np.asarray(self.estimator.decision_function(frame))
        return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


class EstimatorAdapter:
    """An unfitted estimator, and what a study needs to know about it.

    Parameters
    ----------
    estimator : str or estimator
        The name of a class, or an object, which is cloned.
    params : dict
        Arguments of the class, or of the object's `set_params`.

    Attributes
    ----------
    name : str
    task : {"classification", "regression"}
    is_probabilistic : bool
    weight_parameter : str or None
        The argument of `fit` that takes sample weights.

    Raises
    ------
    OptionError
        If `estimator` is no classifier or regressor, or does not take `params`.
    """

    def __init__(self, estimator: Any, params: Mapping[str, Any]) -> None:
        self.name = estimator if isinstance(estimator, str) else type(estimator).__name__
        self._object = None if isinstance(estimator, str) else estimator
        try:
            estimator = (
                import_estimator_class(estimator) if isinstance(estimator, str) else estimator
            )
        except ValueError as error:
            raise OptionError(("estimator",), str(error)) from None
        try:
            self._prototype = clone(self._apply_parameters(estimator, params))
            self._tags = get_tags(self._prototype)
            self.is_probabilistic = hasattr(self._prototype, "predict_proba")
            self.weight_parameter = _find_weight_parameter(self._prototype)
        except OptionError:
            raise
        except Exception as error:  # the estimator's own code can fail in any way
            message = f"{self.name} cannot be constructed. {describe_exception(error)}"
            raise OptionError(("estimator",), message) from None
        if self._tags.estimator_type not in TASKS:
            raise OptionError(("estimator",), f"{self.name} is no classifier or regressor.")
        self.task = TASKS[self._tags.estimator_type]

    @cached_property
    def title(self) -> str:
        """The name of the class or, for an object, its representation with all its parts."""
        return self.name if self._object is None else describe_parameter(self._object)

    def _apply_parameters(self, estimator: Any, params: Mapping[str, Any]) -> Any:
        is_class = isinstance(estimator, type)
        signature = inspect.signature(estimator if is_class else type(estimator)).parameters
        defaults = {name: parameter.default for name, parameter in signature.items()}
        defaults |= {} if is_class else estimator.get_params()
        takes_any_keyword = any(each.kind == each.VAR_KEYWORD for each in signature.values())
        arguments = {}
        for name, value in params.items():
            if name not in defaults and not takes_any_keyword:
                message = f"{self.name} has no such parameter. {format_suggestion(name, defaults)}"
                raise OptionError(("params", name), message)
            is_tuple = isinstance(value, list) and isinstance(defaults.get(name), tuple)
            arguments[name] = tuple(value) if is_tuple else value
        return estimator(**arguments) if is_class else clone(estimator).set_params(**arguments)

    def get_frame_options(self, encoding: str, standardize: bool) -> FrameOptions:
        """Return the input of the estimator, given the study options of these names."""
        parameters = self._prototype.get_params()
        is_pipeline = any(name.rpartition("__")[2] == "steps" for name in parameters)
        if encoding == "none" or (encoding == "auto" and is_pipeline):
            return FrameOptions(True, True, True, standardize)
        has_categoricals = encoding == "auto" and (
            _get_package(self._prototype) == "lightgbm"
            or str(parameters.get("categorical_features")) == "from_dtype"
            or parameters.get("enable_categorical") is True
        )
        accepts_nan = self._tags.input_tags.allow_nan
        has_original_names = is_pipeline or _get_package(self._prototype) == "sklearn"
        return FrameOptions(has_categoricals, accepts_nan, has_original_names, standardize)

    def fit_clone(self, frame: pd.DataFrame, training_set: TrainingSet) -> FittedEstimator:
        """Fit a clone to `frame`, the rows of `training_set`. The target is the class index."""
        classes = training_set.classes
        target = training_set.target_matrix[training_set.row_indices, 0]
        overrides, arguments = self._list_overrides(training_set), {}
        if training_set.sample_weights is not None:
            arguments[self.weight_parameter or "sample_weight"] = training_set.get_row_weights()
        with _convert_exceptions(self.name) as caught:
            estimator = clone(self._prototype).set_params(**overrides)
            estimator.fit(frame, target.astype(np.int64) if classes else target, **arguments)
        convergence = [each for each in caught if issubclass(each.category, ConvergenceWarning)]
        messages = dict.fromkeys(describe_exception(each.message) for each in convergence + caught)
        return FittedEstimator(
            self.name,
            estimator,
            len(classes),
            is_probabilistic=bool(classes) and self.is_probabilistic,
            converged=not convergence,
            warnings=tuple(messages)[:MAX_WARNING_COUNT],
        )

    def _list_overrides(self, training_set: TrainingSet) -> dict[str, Any]:
        """Return the seeds, thread counts and class weights of the estimator and its parts."""
        parameters, overrides = self._prototype.get_params(), dict[str, Any]()
        max_thread_count = get_thread_count()
        for path, value in parameters.items():
            owner_path, _, name = path.rpartition("__")
            package = _get_package(parameters[owner_path] if owner_path else self._prototype)
            if name == "random_state" and value is None:
                overrides[path] = DEFAULT_SEED
            elif name == "class_weight" and isinstance(value, Mapping):
                overrides[path] = _convert_class_weights(value, training_set)
            # None is one thread in scikit-learn, but all cores in the boosting libraries.
            elif name in THREAD_PARAMETERS and not (value is None and package == "sklearn"):
                is_within_limit = value in range(1, max_thread_count + 1)
                overrides[path] = value if is_within_limit else max_thread_count
            if name == "boosting_type" and package == "lightgbm":  # it prints for every tree
                prefix = path.removesuffix(name)
                if not parameters.keys() & {f"{prefix}verbose", f"{prefix}verbosity"}:
                    overrides[f"{prefix}verbose"] = -1
        return overrides


def _get_package(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def _find_weight_parameter(estimator: Any) -> str | None:
    """Return the argument of `fit` for sample weights. A pipeline gives them to its last step."""
    if steps := getattr(estimator, "steps", None):
        name, last_step = steps[-1]
        parameter = _find_weight_parameter(last_step)
        return parameter and f"{name}__{parameter}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _convert_class_weights(weights: Mapping[Any, Any], training_set: TrainingSet) -> dict[int, Any]:
    """Replace the class labels in `weights` by the indices that the estimator is fitted to."""
    all_classes, by_class = training_set.dataset.classes, {}
    for label, weight in weights.items():
        if (index := find_class(all_classes, str(label))) is None:
            hint = format_suggestion(str(label), all_classes)
            raise StudyError(f"params.class_weight: there is no class '{label}'. {hint}")
        by_class[all_classes[index]] = weight
    return {index: by_class.get(label, 1) for index, label in enumerate(training_set.classes)}


@contextmanager
def _convert_exceptions(name: str) -> Iterator[list[Any]]:
    """Convert any exception to FitError, and yield the list that receives the warnings.

    Printed text goes to standard error, since `fitstudy predict` writes CSV to standard output.
    """
    try:
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(sys.stderr):
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", DeprecationWarning)
            yield caught
    except (Exception, SystemExit) as error:
        raise FitError(f"{name} raised {describe_exception(error)}") from error
