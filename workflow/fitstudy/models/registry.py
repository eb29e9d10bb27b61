"""The registry of model kinds.

Every study file is validated whenever the Snakefile is parsed. So a kind's module is imported on
first use, and imports NumPy, the kernels and the modules that need them with `lazy`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import ValidationError

from fitstudy.errors import format_suggestion
from fitstudy.models.hyperparameters import Hyperparameters, build_option_error
from fitstudy.models.predictors import Predictor
from fitstudy.models.preprocessing import DESIGN_MATRIX_INPUT, InputForm
lazy from fitstudy.dataset import Dataset
lazy from fitstudy.models.model import FitResult, Model
lazy from fitstudy.models.penalized.column_problem import LossSpec
lazy from fitstudy.models.standard_errors import Linearization
lazy from fitstudy.models.training_set import TrainingSet

# For each value of the study option `kind`, the location of its ModelSpec.
MODEL_KINDS = {
    "baseline": "fitstudy.models.baseline:BASELINE",
    "linear": "fitstudy.models.linear:LINEAR",
    "logistic": "fitstudy.models.logistic:LOGISTIC_REGRESSION",
    "lda": "fitstudy.models.discriminant_analysis:LDA",
    "qda": "fitstudy.models.discriminant_analysis:QDA",
    "gaussian_nb": "fitstudy.models.naive_bayes:GAUSSIAN_NB",
    "bernoulli_nb": "fitstudy.models.naive_bayes:BERNOULLI_NB",
    "least_squares": "fitstudy.models.linear:LEAST_SQUARES",
    "perceptron": "fitstudy.models.perceptron:PERCEPTRON",
    "svm": "fitstudy.models.svm:SVM",
    "network": "fitstudy.models.neural_network:NETWORK",
    "poisson": "fitstudy.models.glm:POISSON",
    "gamma": "fitstudy.models.glm:GAMMA",
    "gradient_boosting": "fitstudy.models.gradient_boosting:GRADIENT_BOOSTING",
    "random_forest": "fitstudy.models.random_forest:RANDOM_FOREST",
    "ensemble": "fitstudy.models.ensemble:ENSEMBLE",
    "sklearn": "fitstudy.external.estimator_kind:SKLEARN",
    "provided": "fitstudy.external.provided:PROVIDED",
}

type Task = Literal["regression", "classification"]
# The arguments typed Any are the kind's own preprocessor, hyperparameters and predictor.
type FitFunction = Callable[[TrainingSet, Any, Any], FitResult]
type ValidateFunction = Callable[[Dataset, Any], None]
type LossFunction = Callable[[TrainingSet, Any], LossSpec]
type LinearizeFunction = Callable[[TrainingSet, Model], list[Linearization]]


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """The definition of a model kind.

    Parameters
    ----------
    title : str
        The name of the method, as in a methods paragraph.
    task : {"regression", "classification"} or None
        None if the kind supports both.
    hyperparameter_class : type
        Declares the kind's options and their defaults.
    fit : callable
        `fit(training_set, preprocessor, hyperparameters)` returns a `FitResult`.
    predictor_class : type
        The class of the predictor that `fit` returns. It deserializes stored models.
    input_form : InputForm
        Fits and deserializes the preprocessor. By default, the input is a design matrix.
    is_probabilistic : bool
        Whether a classifier predicts class probabilities.
    supports_single_class : bool
        Whether it can be fitted to rows that all have the same class.
    supports_sample_weights : bool
        Whether `fit` uses the dataset's `sample_weights`. Otherwise, they are refused.
    predicts_labels : bool
        False if a classifier only ranks rows, so that its accuracy is not reported.
    predicts_all_classes : bool
        Whether it also predicts the classes that do not occur in its training rows.
    specialize : callable, optional
        `specialize(hyperparameters)` returns the spec of one model, for a kind whose task or
        capabilities depend on its options. It may raise OptionError.
    has_log_link : bool
        Whether a regression predicts exp(score), times the `exposure_column` if it has one.
    validate_dataset : callable, optional
        `validate_dataset(dataset, hyperparameters)` raises StudyError if the kind cannot fit it.
    select_response_transform : callable, optional
        `select_response_transform(hyperparameters, class_count)` returns the output transform of
        `Model.predict_response`. By default, that is the softmax for a probabilistic classifier,
        and the identity otherwise.
    linearize_fit : callable, optional
        `linearize_fit(training_set, model)` returns the derivatives from which the standard errors
        of an unpenalized fit follow, or an empty list if the fit has none.
    build_loss_spec : callable, optional
        `build_loss_spec(training_set, hyperparameters)` returns the loss of a kind with
        `ElasticNetHyperparameters`. With it, `fit_penalized` replaces `fit` where that is needed.
    has_odds_ratios : bool
        Whether the coefficients for two classes are reported as odds ratios too.
    compilation_group : str
        Kinds in one group share most of their kernels, so one process compiles them.
    has_normal_equation : bool
        Whether `fit` solves one. Its double-double kernels are compiled in a task of their own.
    relative_cost : float
        The factor by which resource estimates scale the time of one fit.
    """

    title: str
    task: Task | None
    hyperparameter_class: type[Hyperparameters]
    fit: FitFunction
    predictor_class: type[Predictor]
    input_form: InputForm = DESIGN_MATRIX_INPUT
    is_probabilistic: bool = False
    supports_single_class: bool = False
    supports_sample_weights: bool = False
    predicts_labels: bool = True
    predicts_all_classes: bool = False
    specialize: Callable[[Any], ModelSpec] | None = None
    has_log_link: bool = False
    validate_dataset: ValidateFunction | None = None
    select_response_transform: Callable[[Any, int], int] | None = None
    linearize_fit: LinearizeFunction | None = None
    build_loss_spec: LossFunction | None = None
    has_odds_ratios: bool = False
    compilation_group: str = "direct"
    has_normal_equation: bool = False
    relative_cost: float = 1.0

    @property
    def is_costly(self) -> bool:
        """Whether a study limits how often it refits and permutes models of this kind."""
        return self.relative_cost >= 10


_load_model_spec: Callable[[str], ModelSpec] = cache(resolve_name)


def get_model_spec(kind: str) -> ModelSpec:
    """Return the spec of `kind`, importing its module. Raise KeyError for an unknown kind."""
    return _load_model_spec(MODEL_KINDS[kind])


def resolve_model_spec(hyperparameters: Hyperparameters) -> ModelSpec:
    """Return the spec of the kind of `hyperparameters`, specialized to these options."""
    spec = get_model_spec(hyperparameters.kind)
    return spec if spec.specialize is None else spec.specialize(hyperparameters)


def parse_hyperparameters(options: Mapping[str, Any]) -> Hyperparameters:
    """Validate the `options` of one model, and return them in the class of `options["kind"]`.

    Raises
    ------
    pydantic.ValidationError
        With one error for each invalid option, located at that option.
    """
    kind = str(options.get("kind", ""))
    if kind not in MODEL_KINDS:
        problem = f"unknown kind '{kind}'" if kind else "'kind' is missing"
        message = f"{problem}. {format_suggestion(kind, MODEL_KINDS)}"
        errors = [build_option_error("kind", kind, message)]
        raise ValidationError.from_exception_data(Hyperparameters.__name__, errors)
    return get_model_spec(kind).hyperparameter_class.model_validate(options)
