"""The records that fitting and evaluation produce. Importing this module does not import numba.

A *name* is a model of the study file. A *label* is a name, or one candidate of a swept model, such
as `curved[degree=2]`; a swept model's name stands for the tuned model. Undefined metrics are
omitted. Only `HeldOutPredictions` grows with the table.
"""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from fitstudy.errors import StudyWarning
from fitstudy.statistics.estimate import Estimate
from fitstudy.study.schema import OptionValue, SplitForm

SIGNIFICANCE_LEVEL = 0.05

type SplitName = Literal["train", "test", "cv", "resampled"]
type Scores = dict[SplitName, dict[str, Estimate]]  # by split, then by metric


class Record(BaseModel):
    """An immutable record that is stored as JSON."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class CoefficientEstimate(Record):
    """One coefficient, in the units of the data."""

    class_name: str  # empty for a regression
    term: str
    value: float
    std_error: float | None
    low: float | None = None
    high: float | None = None
    standardized_value: float | None = None  # `value` times the term's standard deviation
    odds_ratio: Estimate | None = None


class FitSummary(Record):
    """One fit to all training rows."""

    failure: str | None = None  # the error message; if set, the other fields are meaningless
    converged: bool = False
    step_count: int = 0
    term_count: int = 0
    warnings: list[str] = []
    coefficients: list[CoefficientEstimate] = []
    selected_options: dict[str, OptionValue] = {}  # the values that `auto` stood for
    member_weights: dict[str, float] = {}  # of an ensemble, by name
    reference_levels: dict[str, str] = {}  # by categorical column
    standard_error_method: str | None = None  # as a methods paragraph names it


class TuningResult(Record):
    """The candidate of a sweep that cross-validation on the training rows selects."""

    label: str | None  # None if every candidate failed
    metric: str  # the study's metric, unless that is undefined for this model
    boundary_options: list[str]  # those whose selected value is the smallest or largest tried


class FitSummaries(Record):
    """The summaries of all final fits of a study."""

    fits: dict[str, FitSummary]  # by label
    tuning_results: dict[str, TuningResult]  # by name, for swept models
    selected_model: str  # the name with the best cross-validated score


class Comparison(Record):
    """The study's metric for `first` minus that for `second`, which ranks lower."""

    first: str
    second: str
    split: Literal["test", "cv"]
    method: str  # as a methods paragraph names it
    difference: Estimate  # its interval is not adjusted for multiple comparisons
    p_value: float
    adjusted_p_value: float  # by Holm's method, over all pairs of this split
    first_only_count: int | None = None  # McNemar: the rows that only this model gets right
    second_only_count: int | None = None

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p_value < SIGNIFICANCE_LEVEL


class Sweep(Record):
    """The parameter grid of one model."""

    tuning_result: TuningResult
    candidates: dict[str, dict[str, OptionValue]]  # the swept options by label


class LearningCurvePoint(Record):
    """The study's metric after fitting to `row_count` rows, averaged over folds."""

    row_count: int
    train: float
    validation: float


class RocCurve(Record):
    """The ROC curve of one class against the rest. Two classes have one curve."""

    class_name: str
    false_positive_rate: list[float]
    true_positive_rate: list[float]
    auc: float


class CalibrationCurve(Record):
    """Predicted probabilities against observed frequencies, in bins and smoothed by lowess."""

    class_name: str | None  # None: the predicted class of each row, if there are more than two
    predicted: list[float]
    observed: list[float]
    row_counts: list[int]
    smooth_predicted: list[float] = []
    smooth_observed: list[float] = []
    intercept: Estimate | None = None  # with the slope fixed at 1; ideally 0
    slope: Estimate | None = None  # ideally 1; below 1, the probabilities are too extreme


class DecisionCurve(Record):
    """The net benefit of acting on a model, and of acting on every row, at each threshold."""

    thresholds: list[float]
    net_benefit: list[float]
    treat_all: list[float]


class DecisionAnalysis(Record):
    """The errors of a binary classifier at its decision threshold."""

    threshold: float | None  # None: the class with the larger probability or score is predicted
    true_positive_count: int
    false_positive_count: int
    false_negative_count: int
    true_negative_count: int
    rates: dict[str, Estimate]  # those of sensitivity, specificity, ppv and npv that are defined
    curve: DecisionCurve | None


class PredictionInterval(Record):
    """The conformal interval of a regression: each prediction ± `half_width`."""

    level: float
    half_width: float
    test_coverage: Estimate | None


class FeatureImportance(Record):
    """The worsening of the study's metric on held-out rows when `feature` is permuted."""

    feature: str
    estimate: Estimate


class PartialDependence(Record):
    """The mean prediction at each of `values`, or of `levels` for a categorical feature."""

    feature: str
    values: list[float]
    levels: list[str]
    is_probability: bool
    curves: dict[str, list[float]]  # by class, or one curve under the name of the target


class ScatterPoints(Record):
    """A sample of a few hundred rows."""

    x: list[float]
    y: list[float]
    is_test: list[bool]
    classes: list[int] = []  # indices into Evaluation.classes


class DecisionBoundary(Record):
    """The predictions of a classifier of two numeric features on a grid, indexed [y][x]."""

    features: tuple[str, str]
    x: list[float]
    y: list[float]
    predicted: list[list[int]]  # indices into Evaluation.classes
    # That of the positive class if there are two, else of the predicted class; None for scores.
    probability: list[list[float]] | None
    points: ScatterPoints


class RegressionCurves(Record):
    """The predictions of regressions on one numeric feature on a grid."""

    feature: str
    x: list[float]
    fitted: dict[str, list[float]]  # by label, for each candidate that was fitted
    points: ScatterPoints


class Diagnostics(Record):
    """The plot data of one model, on the rows of `Evaluation.diagnosed_on`."""

    learning_curve: list[LearningCurvePoint] = []
    confusion: list[list[int]] | None = None  # [true][predicted], ordered as Evaluation.classes
    roc: list[RocCurve] = []
    calibration: CalibrationCurve | None = None
    decisions: DecisionAnalysis | None = None
    prediction_interval: PredictionInterval | None = None
    residuals: ScatterPoints | None = None  # x: the prediction; y: the target minus the prediction
    boundary: DecisionBoundary | None = None
    curves: RegressionCurves | None = None


class Histogram(Record):
    """`counts[i]` values lie between `edges[i]` and `edges[i + 1]`."""

    edges: list[float]
    counts: list[int]


class DistributionSummary(Record):
    """The distribution of a number over the random splits."""

    mean: float
    standard_deviation: float
    low: float  # the 2.5th percentile
    high: float  # the 97.5th percentile
    histogram: Histogram


class PairedDistribution(Record):
    """The study's metric for `first` minus that for `second` on each random split."""

    first: str
    second: str
    difference: DistributionSummary
    win_count: int  # the splits on which `first` is better
    tie_count: int
    loss_count: int


class ResamplingSummary(Record):
    """The study's metric on repeated random splits."""

    split_count: int
    scores: dict[str, DistributionSummary]  # by name; the histograms have the same edges
    differences: list[PairedDistribution]  # every pair, with the better mean first


class EvaluationProtocol(Record):
    """The facts of a methods paragraph that depend on the data."""

    split_form: SplitForm
    is_stratified: bool
    is_ordered: bool
    copied_row_count: int  # copies of other rows, which every split keeps with their originals
    excluded_row_count: int  # test rows that were dropped as copies of training rows
    test_block_count: int | None  # with ordered rows, the independent units of the test rows
    train_row_count: int
    test_row_count: int
    train_group_count: int | None
    test_group_count: int | None
    train_class_counts: list[int]  # ordered as Evaluation.classes
    test_class_counts: list[int]
    fold_count: int  # 0 if the training rows are too few for cross-validation
    repeat_count: int
    inner_fold_count: int  # 0 if no model is swept
    fold_method: str
    interval_methods: dict[str, str]  # by metric; empty if test scores have no intervals
    test_methods: dict[SplitName, str]


class Evaluation(Record):
    """All that the page of a study shows, apart from the fit summaries."""

    task: Literal["classification", "regression"]
    metric: str
    classes: list[str]
    positive_class: str | None  # None unless there are two classes
    selected_model: str  # the first of `ranking`
    protocol: EvaluationProtocol
    scores: dict[str, Scores]  # by label
    # Error messages by label, then by split. A split with one failed fit has no scores.
    failures: dict[str, dict[SplitName, str]]
    ranked_on: Literal["cv", "train"]  # never the test rows; "train" only without folds
    ranking: list[str]  # every name, best first; those without the study's metric are last
    comparisons: list[Comparison]
    sweeps: dict[str, Sweep]  # by name
    diagnosed_on: Literal["test", "cv", "train"]  # "cv": out-of-fold predictions
    diagnostics: dict[str, Diagnostics]  # by name, for the models that were fitted
    importance: dict[str, list[FeatureImportance]]  # by name, for the leading models; sorted
    partial_dependence: list[PartialDependence]  # of the selected model's leading features
    resampled: ResamplingSummary | None
    warnings: list[StudyWarning]  # on the data and the design; FitSummary has those on one fit
    # By name, the options of provided predictions that were inferred from the table.
    provided_options: dict[str, dict[str, OptionValue]] = {}


class HeldOutPredictions(NamedTuple):
    """The predictions of one model for the test rows. Classes are indices into the classes."""

    model: str
    row_indices: np.ndarray  # rows of the study's table
    y_true: np.ndarray
    y_predicted: np.ndarray  # at the model's decision threshold
    probabilities: np.ndarray | None  # (row_count, class_count); 0 for a class unseen in training
