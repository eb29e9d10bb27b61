"""The base classes and mixins from which each model kind composes its hyperparameters.

A field is a study option, an estimator parameter and a key in models.json, so its name is public.
Fields are ordered from the last base class to the first, and are stored in that order.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fitstudy.errors import format_suggestion

PENALTY_SYNONYMS = ("C", "alpha", "lambda", "penalty")  # parameter names in other libraries

FirstOrderSolverName = Literal["gradient_descent", "conjugate_gradient", "bfgs", "lbfgs"]
PenaltyStrength = Annotated[float, Field(ge=0)]
StepLimit = Annotated[int | None, Field(ge=1, le=10_000_000)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
# Frozen, so that hyperparameters stay hashable.
ClassWeights = Annotated[
    dict[str, Annotated[float, Field(gt=0)]], AfterValidator(frozendict), PlainSerializer(dict)
]


class Penalty(NamedTuple):
    """The penalty `l2` / 2 · ‖w‖² + `l1` · ‖w‖₁ on the coefficients w, excluding intercepts."""

    l2: float = 0.0
    l1: float = 0.0
    auto_options: tuple[str, ...] = ()  # the strengths that the fit chooses; they are 0 here

    @property
    def is_penalized(self) -> bool:
        return any(self)


def declare_added_option(default: Any, **constraints: Any) -> Any:
    """Return a field that is omitted from stored forms and digests while it has its `default`.

    Options that release 0.1.0 lacked use it, so that models without them are stored as before.
    """
    return Field(default, exclude_if=lambda value: value == default, **constraints)


def build_option_error(option: str, value: Any, message: str) -> Any:
    """Return the details of an error at `option`, for `ValidationError.from_exception_data`."""
    context = {"error": ValueError(message)}
    return {"type": "value_error", "loc": (option,), "input": value, "ctx": context}


def _describe_unknown_option(kind: str, option: str, known_options: Iterable[str]) -> str:
    if option in PENALTY_SYNONYMS and "l2" in known_options:
        suggestion = "Use l2, which is scikit-learn's alpha, or 1/C."
    else:
        suggestion = format_suggestion(option, known_options)
    return f"{kind} has no option '{option}'. {suggestion}"


class Hyperparameters(BaseModel):
    """The options of one model, with one value each.

    Parameters
    ----------
    kind : str
        A key of `MODEL_KINDS`.
    features : tuple of str, optional
        The feature columns. By default, those of the dataset.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    kind: str
    features: tuple[str, ...] | None = None

    @property
    def column_options(self) -> dict[str, tuple[str, ...]]:
        """The columns that the options name explicitly, by option."""
        return {} if self.features is None else {"features": self.features}

    @property
    def penalty(self) -> Penalty:
        return Penalty()

    @property
    def has_log_target(self) -> bool:
        """Whether the model is fitted to the logarithm of the target."""
        return False

    @property
    def class_weighting(self) -> Literal["none", "balanced"] | Mapping[str, float]:
        """How the sample weights are multiplied by class."""
        return "none"

    @property
    def exposure_column(self) -> str | None:
        """The column to which the prediction is proportional, for a kind with a log link."""
        return None

    @property
    def libraries(self) -> tuple[str, ...]:
        """The distributions outside fitstudy's kernels that compute the fit."""
        return ()

    def get_feature_names(self, default_features: Sequence[str]) -> tuple[str, ...]:
        """Return `features`, or `default_features` if that option is not set."""
        return tuple(default_features) if self.features is None else self.features

    def get_column_names(self, default_features: Sequence[str]) -> tuple[str, ...]:
        """Return all columns that the model reads, given the dataset's `default_features`."""
        return self.get_feature_names(default_features)

    @model_validator(mode="wrap")
    @classmethod
    def _add_suggestions(cls, options: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Replace pydantic's error for an unknown option by one that suggests a known option."""
        try:
            return validate(options)
        except ValidationError as validation_error:
            errors: list[Any] = validation_error.errors()
        for index, error in enumerate(errors):
            if error["type"] == "extra_forbidden":
                [option] = error["loc"]
                message = _describe_unknown_option(options.get("kind"), option, cls.model_fields)
                errors[index] = build_option_error(option, error["input"], message)
        raise ValidationError.from_exception_data(cls.__name__, errors)


class TermHyperparameters(Hyperparameters):
    """The options of a kind whose input is a design matrix.

    Parameters
    ----------
    degree : int
        The maximum degree of the powers and products of numeric features.
    interactions : bool
        Whether higher degrees include products of different features.
    by : str, optional
        A categorical column. Each of its levels gets its own intercept and numeric terms.
    by_features : tuple of str, optional
        The numeric features that get terms for each level of `by`. By default, all.
    """

    degree: int = Field(1, ge=1, le=30)
    interactions: bool = True
    by: str | None = None
    by_features: tuple[str, ...] | None = None

    @property
    def column_options(self) -> dict[str, tuple[str, ...]]:
        options = super().column_options
        if self.by is not None:
            options["by"] = (self.by,)
        if self.by_features is not None:
            options["by_features"] = self.by_features
        return options

    @property
    def has_intercept(self) -> bool:
        return True

    @property
    def is_shift_invariant(self) -> bool:
        """Whether adding a constant to a feature leaves the predictions unchanged."""
        return False

    @property
    def supports_many_terms(self) -> bool:
        """Whether the fit can do without a matrix of terms × terms."""
        return False

    @property
    def binarization_threshold(self) -> float | None:
        """If not None, a numeric feature x is replaced by the indicator x > threshold."""
        return None

    @property
    def spline_degrees_of_freedom(self) -> int:
        """The degrees of freedom of each numeric feature; 1 is linear."""
        return 1

    def get_column_names(self, default_features: Sequence[str]) -> tuple[str, ...]:
        feature_names = self.get_feature_names(default_features)
        if self.by is None:
            return feature_names
        return (self.by, *(name for name in feature_names if name != self.by))

    @field_validator("by_features")
    @classmethod
    def _require_by(cls, by_features: Any, info: ValidationInfo) -> Any:
        # An invalid `by` is absent from `info.data`, and has its own error.
        if by_features is not None and info.data.get("by", "") is None:
            raise ValueError("by_features has no effect without by. Add by: COLUMN.")
        return by_features


class InterceptHyperparameters(TermHyperparameters):
    """The options of a kind that can be fitted without an `intercept`."""

    intercept: bool = True

    @property
    def has_intercept(self) -> bool:
        return self.intercept


class PenaltyMixin(Hyperparameters):
    """The options of a penalized kind.

    Parameters
    ----------
    l2 : float
        The strength of the ridge penalty, relative to the sum of the rows' losses.
    standardize : bool
        Whether the penalty applies to the coefficients of standardized terms.
    """

    l2: PenaltyStrength = 0.0
    standardize: bool = True

    @property
    def penalty(self) -> Penalty:
        return Penalty(self.l2)


class TargetTransformMixin(Hyperparameters):
    """The option of a regression kind to fit a transformed target. `fit_model` implements it.

    Parameters
    ----------
    target_transform : {"none", "log"}
        With "log", fit the logarithm of the target, and predict its mean on the original scale.
    """

    target_transform: Literal["none", "log"] = declare_added_option("none")

    @property
    def has_log_target(self) -> bool:
        return self.target_transform == "log"


class ClassWeightMixin(Hyperparameters):
    """The option of a classifier that supports sample weights. `fit_model` implements it.

    Parameters
    ----------
    class_weight : {"none", "balanced"} or dict
        Multiplies the sample weights: by the given factor for each class label, or so that all
        classes have the same total weight. None means "none".
    """

    class_weight: Literal["none", "balanced"] | ClassWeights = declare_added_option("none")

    @property
    def class_weighting(self) -> Literal["none", "balanced"] | Mapping[str, float]:
        return self.class_weight

    @field_validator("class_weight", mode="wrap")
    @classmethod
    def _parse_class_weight(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        if isinstance(value, Mapping):
            value = {str(label): weight for label, weight in value.items()}
        try:
            return validate("none" if value is None else value)
        except ValidationError:  # it has one error for each member of the union
            raise ValueError(
                f"expected none, balanced or a positive weight by class, got {value!r}."
            ) from None


class SolverMixin(Hyperparameters):
    """The options of a kind with a choice of iterative solvers.

    Parameters
    ----------
    solver : str
        Each kind narrows the type to the names of the solvers that it supports.
    learning_rate : float, optional
        The step size of gradient descent on the mean loss. By default, the kind chooses it.
    max_steps : int, optional
        By default, a limit that depends on the solver.
    """

    solver: str = "auto"
    learning_rate: float | None = Field(None, gt=0)
    max_steps: StepLimit = None

    @field_validator("learning_rate")
    @classmethod
    def _require_gradient_descent(cls, learning_rate: Any, info: ValidationInfo) -> Any:
        solver = info.data.get("solver")  # None if it is invalid, which has its own error
        if learning_rate is not None and solver not in (None, "gradient_descent"):
            raise ValueError(
                f"learning_rate has no effect with solver: {solver}. Set solver: gradient_descent."
            )
        return learning_rate


class LinearModelHyperparameters(PenaltyMixin, InterceptHyperparameters):
    """The options of a kind that minimizes a penalized loss of linear scores.

    Parameters
    ----------
    splines : int
        The degrees of freedom of a natural cubic spline in each numeric feature; 1 is linear.
    """

    splines: int = declare_added_option(1, ge=1, le=30)

    @property
    def spline_degrees_of_freedom(self) -> int:
        return self.splines

    @property
    def is_shift_invariant(self) -> bool:
        return self.intercept and not self.penalty.is_penalized


class IterativeHyperparameters(SolverMixin, LinearModelHyperparameters):
    """The options of a linear model with a choice of iterative solvers."""

    @property
    def is_shift_invariant(self) -> bool:
        # The iterates of gradient descent depend on the basis of the terms.
        return super().is_shift_invariant and self.solver != "gradient_descent"


class ElasticNetHyperparameters(IterativeHyperparameters):
    """The options of a kind that the solvers of `fitstudy.models.penalized` can fit.

    Parameters
    ----------
    l1, l2 : float or "auto"
        The strengths of the lasso and ridge penalties, relative to the sum of the rows' losses.
        With "auto", cross-validation on the training rows chooses the strength.
    """

    l2: PenaltyStrength | Literal["auto"] = 0.0  # type: ignore[assignment]
    l1: PenaltyStrength | Literal["auto"] = declare_added_option(0.0)

    @property
    def penalty(self) -> Penalty:
        l1, l2 = self.l1, self.l2
        auto_options = ("l1",) * (l1 == "auto") + ("l2",) * (l2 == "auto")
        return Penalty(0.0 if l2 == "auto" else l2, 0.0 if l1 == "auto" else l1, auto_options)

    @property
    def supports_many_terms(self) -> bool:
        return self.penalty.is_penalized and self.solver == "auto"

    @field_validator("l1", "l2", mode="wrap")
    @classmethod
    def _parse_strength(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:  # it has one error for each member of the union
            raise ValueError(f"expected auto or a number of at least 0, got {value!r}.") from None

    @model_validator(mode="after")
    def _require_default_solver(self) -> Self:
        self._check_option_for_penalty("solver", "auto")
        return self

    def _check_option_for_penalty(self, option: str, supported_value: str) -> None:
        """Raise ValidationError if an L1 or `auto` penalty has another value of `option`."""
        value = getattr(self, option)
        if value != supported_value and (self.l1 or self.l2 == "auto"):
            penalty = "l1" if self.l1 else "l2: auto"
            message = f"{option}: {value} does not support {penalty}. Remove one of them."
            errors = [build_option_error(option, value, message)]
            raise ValidationError.from_exception_data(type(self).__name__, errors)
