"""The scikit-learn estimator interface over a fitted `Model`."""

import warnings
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from fitstudy.dataset import Dataset, Table
from fitstudy.errors import NumericOverflowError
from fitstudy.estimators.validation import (
    encode_class_labels,
    validate_features,
    validate_numeric_target,
    validate_sample_weight,
)
from fitstudy.models.coefficients import compute_coefficient_matrix
from fitstudy.models.fitting import compute_l1_path, fit_model
from fitstudy.models.hyperparameters import Hyperparameters
from fitstudy.models.model import Model
from fitstudy.models.registry import get_model_spec, parse_hyperparameters
from fitstudy.models.training_set import TrainingSet

# An estimator has a fixed kind, and `X` has no named or categorical columns to refer to.
_STUDY_ONLY_OPTIONS = ("kind", "features", "by", "by_features", "exposure")
_DIRECTORY = str(Path(__file__).parent)
_FITTED_ATTRIBUTES = (
    "model_",
    "classes_",
    "converged_",
    "n_iter_",
    "n_features_in_",
    "feature_names_in_",
)


def _parse_parameters(kind: str, names: tuple[str, ...], *values: Any) -> Hyperparameters:
    return parse_hyperparameters({"kind": kind, **dict(zip(names, values, strict=True))})


_parse_hashable_parameters = lru_cache(maxsize=256)(_parse_parameters)


def _warn_of_convergence(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, skip_file_prefixes=(_DIRECTORY,))


class Estimator(BaseEstimator):
    """The base class of the estimators.

    `class Name(Base, kind=KIND)` generates an `__init__` whose keyword parameters and defaults are
    the options of that model kind.

    Attributes
    ----------
    model_ : Model
    converged_ : bool
    n_iter_ : int
        The number of solver iterations; 0 for a closed-form fit.
    """

    kind: ClassVar[str]
    _option_names: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, kind: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if kind is None:
            return
        fields = get_model_spec(kind).hyperparameter_class.model_fields
        cls.kind = kind
        cls._option_names = tuple(name for name in fields if name not in _STUDY_ONLY_OPTIONS)
        cls.__annotations__ = {name: fields[name].annotation for name in cls._option_names}
        for name in cls._option_names:
            setattr(cls, name, fields[name].default)
        dataclass(cls, repr=False, eq=False, kw_only=True)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If this raises or is interrupted, the estimator is left unfitted.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Dense, finite numbers.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative. An integer weight equals that many copies of the row.

        Returns
        -------
        self
        """
        try:
            training_set = self._build_training_set(X, y, sample_weight)
            table, hyperparameters = training_set.dataset.table, self._get_hyperparameters()
            model = self._call_checked(table, fit_model, training_set, hyperparameters)
            if not model.converged:  # a warnings filter can make this raise
                _warn_of_convergence(model.warnings[0])
            self.converged_, self.n_iter_ = model.converged, model.step_count
            self.model_: Model = model
        except BaseException:
            self._clear_fitted_attributes()
            raise
        return self

    def _build_training_set(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> TrainingSet:
        """Validate the arguments of `fit`, and reset the attributes that describe them."""
        self._clear_fitted_attributes()
        table = validate_features(self, X, reset=True)
        target, classes = self._encode_target(y, len(table))
        weights = validate_sample_weight(sample_weight)
        names = [column.name for column in table.columns]
        dataset = Dataset(table, names, target, classes, sample_weights=weights)
        training_set = TrainingSet(dataset, np.arange(len(table)))
        if len(training_set.classes) < len(classes):  # all rows of a class have a weight of 0
            self.classes_: np.ndarray = self.classes_[np.isin(classes, training_set.classes)]
        return training_set

    def _encode_target(self, y: ArrayLike, row_count: int) -> tuple[np.ndarray, tuple[str, ...]]:
        """Validate `y`, and return the `target` and `classes` of a `Dataset`."""
        raise NotImplementedError

    def _clear_fitted_attributes(self) -> None:
        attributes = self.__dict__
        for name in _FITTED_ATTRIBUTES:
            if name in attributes:
                del attributes[name]

    def _get_hyperparameters(self) -> Hyperparameters:
        values = [getattr(self, name) for name in self._option_names]
        try:
            return _parse_hashable_parameters(self.kind, self._option_names, *values)
        except TypeError:  # an unhashable value, such as a list
            return _parse_parameters(self.kind, self._option_names, *values)

    def _get_model(self) -> Model:
        if "model_" not in vars(self):  # `check_is_fitted` takes longer than a small prediction
            check_is_fitted(self)
        return self.model_

    def _apply_model(
        self, method: Callable[[Model, Table], np.ndarray], X: ArrayLike
    ) -> np.ndarray:
        model = self._get_model()
        table = validate_features(self, X, reset=False)
        return self._call_checked(table, method, model, table)

    def _call_checked[T](self, table: Table, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(*arguments)`, or raise ValueError if `table` has NaN or infinity.

        Kernels report such values as an overflow, which saves a pass over `table`. With
        powers or splines the preprocessor may impute NaN instead, so `table` is checked first.
        """
        if getattr(self, "degree", None) != 1 or getattr(self, "splines", 1) != 1:
            assert_all_finite(table.values, input_name="X")
        try:
            return function(*arguments)
        except NumericOverflowError:
            assert_all_finite(table.values, input_name="X")
            raise


class LinearEstimator(Estimator):
    """An estimator whose scores are linear in its terms."""

    @property
    def coef_(self) -> np.ndarray:
        """The coefficients in the units of `X`, with terms in the order of PolynomialFeatures.

        The nonlinear terms of `splines` follow those of degree 1.

        The shape is (n_terms,) for regression, (1, n_terms) for two classes, and otherwise
        (n_classes, n_terms).
        """
        return self._compute_coefficient_array()[..., 1:]

    @property
    def intercept_(self) -> np.ndarray | float:
        """A float for regression, and otherwise one value for each row of `coef_`."""
        return self._compute_coefficient_array().T[0]

    def _compute_coefficient_array(self) -> np.ndarray:
        model = self._get_model()
        values = compute_coefficient_matrix(model)
        return values if model.classes else values[0]


class ElasticNetEstimator(LinearEstimator):
    """An estimator with the penalties `l1` and `l2`, each a number or "auto"."""

    @property
    def l1_(self) -> float:
        """The strength of the lasso penalty in the fit: `l1`, or the one chosen for "auto"."""
        return self._get_strength("l1")

    @property
    def l2_(self) -> float:
        """The strength of the ridge penalty in the fit: `l2`, or the one chosen for "auto"."""
        return self._get_strength("l2")

    def compute_path(
        self,
        X: ArrayLike,
        y: ArrayLike,
        l1_values: Iterable[float],
        sample_weight: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `coef_` and `intercept_` for each of the positive `l1_values`, along a first axis.

        Each fit starts from that for the next larger value. `X`, `y` and `sample_weight` are as
        in `fit`, and this estimator is not modified.
        """
        training_set = copy(self)._build_training_set(X, y, sample_weight)
        arguments = training_set, self._get_hyperparameters(), list(map(float, l1_values))
        values, converged = self._call_checked(
            training_set.dataset.table, compute_l1_path, *arguments
        )
        if not converged:
            _warn_of_convergence("A fit of the path did not converge. Raise max_steps or l2.")
        values = values if training_set.classes else values[:, 0]
        return values[..., 1:], values[..., 0]

    def _get_strength(self, option: str) -> float:
        model = self._get_model()
        return model.selected_options.get(option, getattr(model.hyperparameters.penalty, option))


class Regressor(RegressorMixin, Estimator):
    """An estimator of a numeric target."""

    def _encode_target(self, y: ArrayLike, row_count: int) -> tuple[np.ndarray, tuple[str, ...]]:
        return validate_numeric_target(self, y, row_count), ()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the prediction for each row of `X`, with shape (n_samples,)."""
        return self._apply_model(Model.predict_response, X)[:, 0]


class Classifier(ClassifierMixin, Estimator):
    """An estimator of class labels. `classes_` holds the sorted labels."""

    def _encode_target(self, y: ArrayLike, row_count: int) -> tuple[np.ndarray, tuple[str, ...]]:
        self.classes_, class_indices = encode_class_labels(self, y, row_count)
        return class_indices, tuple(map(str, self.classes_.tolist()))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the label with the highest score for each row of `X`, with shape (n_samples,)."""
        class_indices = self._apply_model(Model.predict_class_indices, X)
        return self.classes_.take(class_indices)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the scores of `X`, with shape (n_samples, n_classes).

        For two classes, return the second score minus the first, with shape (n_samples,).
        """
        scores = self._apply_model(Model.decision_function, X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores


class ProbabilisticClassifier(Classifier):
    """A classifier that predicts class probabilities."""

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each of `classes_`, with shape (n_samples, n_classes)."""
        return self._apply_model(Model.predict_response, X)
