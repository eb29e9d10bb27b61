"""The choice of the models of a generated study, from the table's shape and target."""

from typing import NamedTuple

import numpy as np

from fitstudy.model_selection.context import StudyContext

# An unpenalized fit needs this many rows for each coefficient; a classifier, in its rarest class.
MIN_ROWS_PER_COEFFICIENT = {"regression": 4, "classification": 10}
MAX_DENSE_COEFFICIENTS = 1_000  # of an unpenalized or spline fit, whose cost is quadratic in them
MAX_LASSO_INDICATORS = 500  # above this, the lasso costs several times as much as ridge
SPLINE_DEGREES_OF_FREEDOM = 5
MAX_FEATURES_FOR_TWO_BOOSTERS = 1_000
MAX_SHORT_TABLE_ROWS = 20_000  # above this, forests and very small trees are slow and add little
MIN_LOG_TARGET_SKEWNESS = 1.0

EXACT_BOOSTING = (
    "leaves: 32, min_leaf_rows: 8, l2: 0.1, path_smoothing: 0,\n"
    "    row_fraction: 0.9, split_feature_fraction: 0.8"
)
FOREST = "trees: 100, random_thresholds: true, row_fraction: 0.85"


class DraftedModel(NamedTuple):
    """An entry of `models`. `options` is the content of a YAML flow mapping."""

    name: str
    kind: str
    options: str
    comment: str

    def format_yaml(self) -> str:
        """Return the comment line and the entry, indented for the `models` section."""
        options = ", ".join(filter(None, [f"kind: {self.kind}", self.options]))
        return f"  # {self.comment}\n  {self.name}: {{{options}}}\n"


def choose_models(context: StudyContext) -> list[DraftedModel]:
    """Return the models, the simplest first. All rows of `context` are training rows."""
    return [
        *_choose_linear_models(context),
        *_choose_tree_models(context),
        DraftedModel("ensemble", "ensemble", "", "A weighted average of the models above."),
    ]


def _choose_linear_models(context: StudyContext) -> list[DraftedModel]:
    features = list(map(context.table.get_column, context.feature_names))
    numeric_count = sum(column.levels is None for column in features)
    indicator_count = sum(
        (0 if column.levels is None else len(column.levels) - 1) + column.has_missing
        for column in features
    )
    output_count = max(len(context.classes) - 1, 1)
    coefficient_count = (numeric_count + indicator_count) * output_count
    spline_count = (SPLINE_DEGREES_OF_FREEDOM * numeric_count + indicator_count) * output_count
    class_sizes = context.count_classes(context.train_indices)
    max_unpenalized_count = min(
        MAX_DENSE_COEFFICIENTS,
        min(class_sizes, default=len(context.table)) / MIN_ROWS_PER_COEFFICIENT[context.study.task],
    )
    if context.classes:
        kind, unpenalized_name, ridge_name = "logistic", "unpenalized", "logistic"
    else:
        kind, unpenalized_name, ridge_name = "linear", "linear", "ridge"

    models = []
    if coefficient_count <= max_unpenalized_count:
        comment = "No penalty, so its coefficients have confidence intervals."
        models.append(DraftedModel(unpenalized_name, kind, "", comment))
    comment = "`auto` chooses a penalty by cross-validation inside each fit."
    models.append(DraftedModel(ridge_name, kind, "l2: auto", comment))
    if indicator_count <= MAX_LASSO_INDICATORS:
        comment = "Sets the coefficients of uninformative terms to 0."
        models.append(DraftedModel("lasso", kind, "l1: auto", comment))
    if numeric_count and spline_count <= MAX_DENSE_COEFFICIENTS:
        options = f"l2: auto, splines: {SPLINE_DEGREES_OF_FREEDOM}"
        models.append(DraftedModel("splines", kind, options, "A curve for each numeric feature."))
        if _has_log_scale_target(context):
            comment = "The target is positive and skewed, so effects may be multiplicative."
            options += ", target_transform: log"
            models.append(DraftedModel("log_splines", kind, options, comment))
    return models


def _choose_tree_models(context: StudyContext) -> list[DraftedModel]:
    kind, is_short = "gradient_boosting", len(context.table) <= MAX_SHORT_TABLE_ROWS
    if len(context.feature_names) > MAX_FEATURES_FOR_TWO_BOOSTERS:
        return [DraftedModel("boosting", kind, "", "Boosted trees find interactions.")]
    smooth_options = "random_thresholds: true" + ", leaves: 6" * is_short
    models = [
        DraftedModel("boosting", kind, EXACT_BOOSTING, "For interactions and abrupt effects."),
        DraftedModel("smooth_boosting", kind, smooth_options, "For gradual or noisy effects."),
    ]
    if context.classes and is_short:
        models.append(DraftedModel("forest", "random_forest", FOREST, "An average of deep trees."))
    return models


def _has_log_scale_target(context: StudyContext) -> bool:
    target = context.target
    if context.classes or not 0 < target.min() < target.max():
        return False
    deviations = target / target.max()  # keeps the powers finite
    deviations -= deviations.mean()
    squares = np.square(deviations)
    skewness = (squares * deviations).mean() / (squares.mean() * np.sqrt(squares.mean()))
    return bool(skewness >= MIN_LOG_TARGET_SKEWNESS)
