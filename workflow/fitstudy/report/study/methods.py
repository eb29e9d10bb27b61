"""Describe the data, models and evaluation protocol of a study, as in a paper's methods section."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePath
from typing import Any

from fitstudy import __version__
from fitstudy.metrics.registry import METRICS
from fitstudy.models.hyperparameters import Hyperparameters, TermHyperparameters
from fitstudy.models.registry import resolve_model_spec
from fitstudy.models.trees.hyperparameters import TreeHyperparameters
from fitstudy.report.formatting import (
    capitalize_first,
    format_count,
    format_list,
    format_option_value,
    format_options,
)
from fitstudy.report.study.view_model import StudyViewModel
from fitstudy.study.parameter_grid import BASELINE
from fitstudy.study.schema import Study, ThresholdGoal
lazy from fitstudy.external.parameters import describe_parameters

# Options that define the model, and so are stated even at their default values.
_ALWAYS_STATED_OPTIONS = ("hidden", "layers", "smoothing", "threshold")
# An option without a phrase is stated by its name and value.
_OPTION_PHRASES = {
    "degree": "polynomial degree {}",
    "l1": "L1 penalty {}",
    "l2": "L2 penalty {}",
    "splines": "natural cubic splines with {} degrees of freedom",
    "by": "terms for each level of {}",
    "hidden": "{} units per hidden layer",
    "layers": "number of hidden layers {}",
    "gap": "duality gap {}",
    "target_transform": "fitted to the {} of the outcome, with Duan's smearing correction",
}
_TREE_OPTION_PHRASES = _OPTION_PHRASES | {
    "trees": "number of trees {}",
    "leaves": "maximum number of leaves {}",
    "min_leaf_rows": "minimum number of rows per leaf {}",
    "row_fraction": "fraction of rows per tree {}",
    "bins": "number of bins {}",
    "l2": "L2 penalty on leaf values {}",
}
_DISABLED_OPTION_PHRASES = {
    "interactions": "no interactions",
    "intercept": "no intercept",
    "standardize": "unstandardized terms",
    "shuffle": "rows in file order",
    "calibrate": "no calibration",
}
_RATE_TITLES = {"ppv": "positive predictive value", "npv": "negative predictive value"}
_MAX_BRIEF_COUNT = 8

_format_full_list = partial(format_list, max_count=None)


def build_methods_paragraph(view_model: StudyViewModel) -> str:
    """Return the methods paragraph as plain text. No list in it is truncated."""
    generators = (
        _describe_data,
        _describe_preprocessing,
        _describe_models,
        _describe_split,
        _describe_dependent_rows,
        _describe_cross_validation,
        _describe_selected_options,
        _describe_ensembles,
        _describe_selection,
        _describe_confidence_intervals,
        _describe_tests,
        _describe_classifier_diagnostics,
        _describe_decision_threshold,
        _describe_prediction_intervals,
        _describe_importance,
        _describe_coefficients,
        _describe_random_splits,
    )
    sentences = [sentence for describe in generators for sentence in describe(view_model)]
    return " ".join([*sentences, f"The analysis was run with fitstudy {__version__}."])


def describe_model(study: Study, name: str, max_count: int | None = None) -> str:
    """Return the kind and options of the model `name`: "kind title; polynomial degree 1 or 2".

    Lists of more than `max_count` features or values are abbreviated.
    """
    grid = [candidate.hyperparameters for candidate in study.models[name]]
    return _describe_grid(study, name, grid, max_count)


def describe_fitted_model(view_model: StudyViewModel, name: str) -> str:
    """Return `describe_model` in brief, with only the selected values of swept options."""
    if view_model.get_selected_label(name) is None:
        return describe_model(view_model.study, name, _MAX_BRIEF_COUNT)
    grid = [view_model.get_hyperparameters(name)]
    swept_options = view_model.get_selected_options(name)
    return _describe_grid(view_model.study, name, grid, _MAX_BRIEF_COUNT, swept_options)


def _describe_grid(
    study: Study,
    name: str,
    grid: list[Hyperparameters],
    max_count: int | None,
    stated_options: Iterable[str] = (),
) -> str:
    if name == BASELINE:
        statistic = "mean" if study.task == "regression" else "class proportions"
        return f"predicts the {statistic} of the training rows"
    phrases = [resolve_model_spec(grid[0]).title]
    if grid[0].features:
        phrases[0] += f" on {format_list(grid[0].features, max_count)}"
    templates = (
        _TREE_OPTION_PHRASES if isinstance(grid[0], TreeHyperparameters) else _OPTION_PHRASES
    )
    for option, field in type(grid[0]).model_fields.items():
        if option in ("estimator", "params"):  # the title is the name of the estimator
            phrases += describe_parameters(grid) if option == "params" else []
            continue
        values = list(dict.fromkeys(getattr(hyperparameters, option) for hyperparameters in grid))
        is_active_penalty = option == "l2" and any(values)
        is_stated = values != [field.default] or option in (
            *_ALWAYS_STATED_OPTIONS,
            *stated_options,
        )
        if option not in ("kind", "features") and (is_stated or is_active_penalty):
            phrases.append(_describe_option(option, values, templates, max_count))
    return "; ".join(phrases).replace("; of ", " of ", 1)


def format_member_weights(weights: dict[str, float]) -> str:
    """Return the members of an ensemble with their weights, the largest first."""
    ordered = sorted(weights.items(), key=lambda item: -item[1])
    return _format_full_list(f"{name} ({weight:.0%})" for name, weight in ordered)


def _describe_option(
    option: str, values: list[Any], templates: dict[str, str], max_count: int | None
) -> str:
    if option == "by_features":
        return f"only {format_list(values[0], max_count) or 'the intercept'} varying by level"
    if option == "members":
        return f"of {format_list(values[0], max_count)}"
    if values == [False] and option in _DISABLED_OPTION_PHRASES:
        return _DISABLED_OPTION_PHRASES[option]
    fixed_values = [value for value in values if value != "auto"]
    texts = [format_option_value(value) for value in fixed_values]
    if max_count is not None and len(fixed_values) > max_count:
        low, high = format_option_value(min(fixed_values)), format_option_value(max(fixed_values))
        texts = [f"from {low} to {high} in {len(fixed_values):,} values"]
    if "auto" in values:
        is_penalty = option in ("l1", "l2")
        texts.append("chosen by inner cross-validation" if is_penalty else "chosen automatically")
    text = _format_full_list(texts, conjunction="or")
    return templates.get(option, option.replace("_", " ") + " {}").format(text)


def _describe_data(view_model: StudyViewModel) -> Iterator[str]:
    study, counts = view_model.study, view_model.load_report.counts
    paths = filter(None, (study.data.path, study.split.test_path))
    file_names = _format_full_list(PurePath(path).name for path in paths)
    conditions = [
        f"{column} is {negation}{_format_full_list(values, conjunction='or')}"
        for negation, filters in (("", study.data.where), ("not ", study.data.exclude))
        for column, values in filters.items()
    ]
    selection = f" in which {' and '.join(conditions)}" if conditions else ""
    yield f"We analyzed {format_count(counts.used, 'row')} of {file_names}{selection}."
    if counts.without_target:
        excluded = format_count(counts.without_target, "further row")
        yield f"We excluded {excluded} with a missing value of {study.target}."
    if counts.zero_weight:
        yield f"We excluded {format_count(counts.zero_weight, 'further row')} of weight 0."
    if study.weight is not None:
        yield (
            f"Rows were weighted by {study.weight} in fits and metrics; intervals treat each row "
            "as one observation with a sampling weight."
        )
    classes, features = view_model.evaluation.classes, view_model.load_report.features
    class_count = f" ({format_count(len(classes), 'class', 'classes')})" if classes else ""
    yield (
        f"The outcome was {study.target}{class_count}, predicted from "
        f"{format_count(len(features), 'feature')} ({_format_full_list(features)})."
    )
    if (positive_class := view_model.evaluation.positive_class) is not None:
        yield f"The positive class was {study.target} = {positive_class}."
    elif classes:
        yield "AUC and average precision are unweighted means over each class against the rest."


def _describe_preprocessing(view_model: StudyViewModel) -> Iterator[str]:
    used_names = {
        name
        for grid in view_model.study.models.values()
        if isinstance(grid[0].hyperparameters, TermHyperparameters)
        for name in grid[0].hyperparameters.get_column_names(view_model.load_report.features)
    }
    if outside_models := view_model.study.outside_models:
        yield (
            f"For {_format_full_list(outside_models)}, categories and missing values that the "
            "estimator does not handle itself were replaced by one-hot indicators and by the mean "
            "of the rows being fitted."
        )
    columns = [column for column in view_model.columns if column.name in used_names]
    hyperparameters = [candidate.hyperparameters for candidate in view_model.study.candidates]
    if any(isinstance(each, TreeHyperparameters) for each in hyperparameters):
        yield "Trees split on binned values, and handle categories and missing values natively."
        if not any(
            isinstance(each, TermHyperparameters) and each.features != ()
            for each in hyperparameters
        ):
            return
    if names := [column.name for column in columns if column.levels is not None]:
        yield f"We coded {_format_full_list(names)} as indicators against a reference level."
    incomplete = [column for column in columns if column.has_missing]
    if names := [column.name for column in incomplete if column.levels is not None]:
        yield f"Missing values of {_format_full_list(names)} formed a level of their own."
    if names := [column.name for column in incomplete if column.levels is None]:
        yield (
            f"Missing values of {_format_full_list(names)} were replaced by the mean of the rows "
            "being fitted, and an indicator of missingness was added if they were at least 5% or "
            "20 of those rows; without an indicator, a value that filled more than half of the "
            "column was used instead of the mean."
        )


def _describe_models(view_model: StudyViewModel) -> Iterator[str]:
    study = view_model.study
    names = [name for name in study.models if name != BASELINE]
    models = _format_full_list(f"{name} ({describe_model(study, name)})" for name in names)
    yield f"We compared {models} with a baseline that {describe_model(study, BASELINE)}."
    penalties = [candidate.hyperparameters.penalty for candidate in study.candidates]
    definitions = [
        f"an {option.upper()} penalty λ adds {term}"
        for option, term in (("l2", "λ‖w‖²/2"), ("l1", "λ‖w‖₁"))
        if any(getattr(each, option) or option in each.auto_options for each in penalties)
    ]
    if definitions:
        yield (
            f"{capitalize_first(' and '.join(definitions))} to the sum of the rows' losses, with "
            "intercepts unpenalized and terms standardized unless stated."
        )
    if failed := [name for name in names if name in view_model.evaluation.failures]:
        yield f"Fitting failed for {_format_full_list(failed)}; a failed fit has no score."


def _describe_split(view_model: StudyViewModel) -> Iterator[str]:
    options, protocol = view_model.study.split, view_model.evaluation.protocol
    sizes = f"{protocol.train_row_count:,} training and {protocol.test_row_count:,} test rows"
    match protocol.split_form:
        case "none":
            row_count = protocol.train_row_count
            yield f"All {row_count:,} rows were used for training; there was no test set."
        case "file":
            yield f"There were {sizes}, the latter from a separate file."
        case "column" if options.test_from is not None:
            start = options.test_from
            start_text = format_option_value(start) if isinstance(start, float) else str(start)
            yield f"There were {sizes}, the latter with {options.column} from {start_text} on."
        case "column":
            values = _format_full_list(options.test or (), conjunction="or")
            yield f"There were {sizes}, the latter those in which {options.column} is {values}."
        case "last":
            yield f"There were {sizes}, the latter being the last rows of the file."
        case "random":
            sampling = _describe_sampling(view_model)
            yield f"The rows were split at random (seed {options.seed}) into {sizes}{sampling}."


def _describe_dependent_rows(view_model: StudyViewModel) -> Iterator[str]:
    study, protocol = view_model.study, view_model.evaluation.protocol
    if protocol.is_ordered:
        key = study.split.column if study.split.test_from is not None else "their position"
        yield f"The rows were treated as ordered in time by {key}."
    elif study.data.id is not None:
        yield (
            f"Random splits and folds followed the values of {study.split.group or study.data.id}, "
            "and not the order of the rows."
        )
    if protocol.copied_row_count:
        copies = format_count(protocol.copied_row_count, "row")
        yield f"We found {copies} to be copies of others, and grouped each with its original."
    if protocol.excluded_row_count:
        excluded = format_count(protocol.excluded_row_count, "test row")
        yield f"We excluded {excluded} that also occurred among the training rows."
    if protocol.train_group_count is not None:
        train_groups = format_count(protocol.train_group_count, "group")
        test_groups = (
            f" and the test rows {count:,}" if (count := protocol.test_group_count) else ""
        )
        yield f"The training rows formed {train_groups}{test_groups}."


def _describe_cross_validation(view_model: StudyViewModel) -> Iterator[str]:
    evaluation, protocol = view_model.evaluation, view_model.evaluation.protocol
    if protocol.fold_count:
        repeats = f"{protocol.repeat_count} repeats of " if protocol.repeat_count > 1 else ""
        design = (
            ", in which each fold is a block of consecutive rows predicted from earlier rows only"
            if protocol.is_ordered
            else f" (seed {view_model.study.cv.seed}){_describe_sampling(view_model)}"
        )
        yield (
            f"Each model was scored on the training rows by {repeats}{protocol.fold_method}"
            f"{design}, with all preprocessing learned inside each fold and Nadeau and Bengio's "
            "corrected 95% confidence intervals."
        )
    if protocol.inner_fold_count:
        inner_folds = (
            "inner folds that also chain forward"
            if protocol.is_ordered
            else f"{protocol.inner_fold_count} inner folds"
        )
        yield (
            f"Swept settings were chosen by cross-validated {METRICS[evaluation.metric].title} on "
            "the training rows alone, and a tuned model's own cross-validated score is nested, "
            f"with {inner_folds}."
        )


def _describe_selection(view_model: StudyViewModel) -> Iterator[str]:
    evaluation = view_model.evaluation
    if view_model.selection_metric is None:
        yield "No model could be cross-validated, so none was selected."
        return
    title = METRICS[view_model.selection_metric].title
    yield f"We selected {evaluation.selected_model}, which had the best cross-validated {title}."
    if evaluation.protocol.test_row_count:
        yield (
            "Each model was then fitted to all training rows and scored on the test rows, which "
            "had no part in tuning or selection."
        )


def _describe_selected_options(view_model: StudyViewModel) -> Iterator[str]:
    evaluation = view_model.evaluation
    for name, sweep in evaluation.sweeps.items():
        label, metric = sweep.tuning_result.label, sweep.tuning_result.metric
        if label is not None:
            criterion = f" by {METRICS[metric].title}" if metric != evaluation.metric else ""
            options = format_options(sweep.candidates[label])
            yield f"The setting chosen{criterion} for {name} was {options}."
    chosen = [
        f"{format_options(fit.selected_options)} for {name}"
        for name, fit in view_model.fit_summaries.fits.items()
        if name in view_model.study.models and fit.selected_options
    ]
    if chosen:
        yield (
            "Automatic settings were chosen within each fit, on its own training rows; the "
            f"final fits had {'; '.join(chosen)}."
        )


def _describe_ensembles(view_model: StudyViewModel) -> Iterator[str]:
    for name in view_model.study.ensembles:
        if weights := view_model.fit_summaries.fits[name].member_weights:
            yield (
                f"The weights of {name} were fitted by greedy ensemble selection on out-of-fold "
                "predictions, anew for each fold without that fold's rows, and were finally "
                f"{format_member_weights(weights)}."
            )


def _describe_confidence_intervals(view_model: StudyViewModel) -> Iterator[str]:
    titles_by_method = defaultdict(list)
    for metric, method in view_model.evaluation.protocol.interval_methods.items():
        titles_by_method[method].append(METRICS[metric].title)
    if titles_by_method:
        methods = "; ".join(
            f"{method} for {_format_full_list(titles)}"
            for method, titles in titles_by_method.items()
        )
        yield f"Test scores have 95% confidence intervals: {methods}."
        yield from _describe_independent_units(view_model)


def _describe_independent_units(view_model: StudyViewModel) -> Iterator[str]:
    protocol, units = view_model.evaluation.protocol, []
    if (protocol.test_group_count or 0) > 1:
        units.append("groups")
    if block_count := protocol.test_block_count:
        units.append(f"{block_count} consecutive time blocks (to allow for autocorrelation)")
    if units:
        choice = ", whichever was more conservative" if len(units) > 1 else ""
        yield (
            f"The independent units of intervals and tests on the test rows were "
            f"{' or '.join(units)}{choice}."
        )


def _describe_tests(view_model: StudyViewModel) -> Iterator[str]:
    evaluation, scopes = view_model.evaluation, {"test": "the test rows", "cv": "the folds"}
    tests = [
        f"on {scopes[split]} by {test}" for split, test in evaluation.protocol.test_methods.items()
    ]
    if tests:
        yield (
            f"All pairs of models were compared in {METRICS[evaluation.metric].title} "
            f"{' and '.join(tests)}, with Holm's adjustment at the 5% significance level."
        )


def _describe_classifier_diagnostics(view_model: StudyViewModel) -> Iterator[str]:
    evaluation = view_model.evaluation
    if not any(diagnostics.calibration for diagnostics in view_model.diagnostics.values()):
        return
    subject = "predicted class" if evaluation.positive_class is None else "positive class"
    yield (
        f"Calibration of the probability of the {subject} was assessed on "
        f"{view_model.diagnosed_rows} by a lowess curve and by logistic regression on its "
        "log-odds, which gives the slope and, with the slope fixed at 1, the intercept."
    )
    if evaluation.positive_class is not None:
        yield "Decision curves show Vickers and Elkin's net benefit."


def _describe_decision_threshold(view_model: StudyViewModel) -> Iterator[str]:
    if not any(diagnostics.decisions for diagnostics in view_model.diagnostics.values()):
        return
    match view_model.study.decision_threshold:
        case None:
            rule = "the most probable class"
        case ThresholdGoal(rate=rate, minimum=minimum):
            rule = (
                f"each model's threshold that gave a {_RATE_TITLES.get(rate, rate)} of at least "
                f"{minimum:g} on out-of-fold predictions of the training rows"
            )
        case threshold:
            rule = f"a probability threshold of {threshold:g}"
    yield f"Sensitivity, specificity and predictive values, with Wilson intervals, are for {rule}."
    if view_model.study.decision_threshold is not None:
        yield "Accuracy and confusion matrices are for the most probable class."


def _describe_prediction_intervals(view_model: StudyViewModel) -> Iterator[str]:
    intervals = (each.prediction_interval for each in view_model.diagnostics.values())
    if interval := next(filter(None, intervals), None):
        coverage = ", and their coverage was measured on the test rows" * bool(
            interval.test_coverage
        )
        yield (
            f"Conformal {interval.level:.0%} prediction intervals were derived from the absolute "
            f"out-of-fold errors on the training rows{coverage}."
        )


def _describe_importance(view_model: StudyViewModel) -> Iterator[str]:
    evaluation = view_model.evaluation
    if evaluation.importance:
        yield (
            f"The importance of a feature for {_format_full_list(evaluation.importance)} is the "
            f"mean worsening of the {METRICS[evaluation.metric].title} on held-out rows (at most "
            "5,000) over up to 10 permutations of that feature, with a 95% confidence interval "
            "from the paired differences that is not adjusted for the number of features."
        )
    if evaluation.partial_dependence:
        yield "Partial dependence averages the predictions for up to 500 training rows."


def _describe_coefficients(view_model: StudyViewModel) -> Iterator[str]:
    names_by_method = defaultdict(list)
    reference_levels: dict[str, str] = {}
    for name in view_model.models_with_coefficients:
        fit = view_model.fit_summaries.fits[name]
        reference_levels |= fit.reference_levels
        names_by_method[fit.standard_error_method].append(name)
    if names_by_method:
        levels = _format_full_list(f"{key} = {level}" for key, level in reference_levels.items())
        yield (
            "Coefficients were estimated on the training rows"
            f"{levels and f', relative to {levels}'}, and standardized by multiplying each by the "
            "standard deviation of its term."
        )
    for method, names in names_by_method.items():
        if method:
            yield f"Standard errors for {_format_full_list(names)} are {method}."


def _describe_random_splits(view_model: StudyViewModel) -> Iterator[str]:
    if resampled := view_model.evaluation.resampled:
        tuning = ", tuning included," if view_model.evaluation.sweeps else ""
        yield (
            f"Fitting and testing{tuning} were repeated on {resampled.split_count:,} new random "
            f"splits of all rows{_describe_sampling(view_model)}."
        )


def _describe_sampling(view_model: StudyViewModel) -> str:
    """Return the clauses on stratification and grouping, each with a leading comma."""
    study, protocol = view_model.study, view_model.evaluation.protocol
    units = [f"each group of '{study.split.group}'"] if study.split.group else []
    identifiers = next(
        (each.levels for each in view_model.columns if each.name == study.data.id), None
    )
    if identifiers and len(identifiers) < view_model.load_report.counts.used:
        units.append(f"the rows of each '{study.data.id}'")
    if protocol.copied_row_count:
        units.append("copies of a row")
    stratified = ", stratified by class" if protocol.is_stratified else ""
    return stratified + (f", keeping {_format_full_list(units)} together" if units else "")
