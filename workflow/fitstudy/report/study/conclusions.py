"""The sentences at the top of a study's page: what was selected, how good it is, and why."""

import re
from collections.abc import Iterator

from markupsafe import Markup

from fitstudy.evaluation.results import SIGNIFICANCE_LEVEL, Comparison, Evaluation
from fitstudy.metrics.registry import METRICS
from fitstudy.report.formatting import (
    capitalize_first,
    format_count,
    format_difference,
    format_interval,
    format_list,
    format_p_statement,
    format_score,
)
from fitstudy.report.study.methods import describe_fitted_model, format_member_weights
from fitstudy.report.study.view_model import StudyViewModel
from fitstudy.statistics.estimate import Estimate
from fitstudy.study.parameter_grid import BASELINE

MAX_NAMED_FEATURES = 5
CONCLUSION_TITLES = {
    "selection": "Selected model",
    "performance": "Performance",
    "significance": "Against its rivals",
    "simplicity": "Simplest adequate model",
    "importance": "What matters",
}
# Scores that are easier to interpret than a loss, and so follow the study's metric.
_SECONDARY_METRICS = ("auc", "accuracy", "r2")


def build_conclusions(view_model: StudyViewModel) -> dict[str, Markup]:
    """Return the HTML of each conclusion that applies, by its key in `CONCLUSION_TITLES`."""
    sentences = {
        "selection": _describe_selection(view_model),
        "performance": _describe_performance(view_model),
        "significance": _describe_rivals(view_model),
        "simplicity": _describe_simplest_model(view_model),
        "importance": _describe_importance(view_model.evaluation),
    }
    return {key: text for key, each in sentences.items() if (text := Markup(" ").join(each))}


def convert_to_text(conclusion: Markup) -> str:
    """Return `conclusion` as plain text, with quotes around the names that it sets in bold."""
    return Markup(re.sub("</?b>", "'", conclusion)).unescape()


def _describe_selection(view_model: StudyViewModel) -> Iterator[Markup]:
    evaluation, protocol = view_model.evaluation, view_model.evaluation.protocol
    selected = evaluation.selected_model
    if not view_model.selection_metric:
        yield _format_sentence(
            "No model could be cross-validated, so none was selected and {} is the default.",
            [selected],
        )
        return
    yield _format_sentence(
        "{} ({}) was selected from {} by its {} in {} on the {}.",
        [selected],
        describe_fitted_model(view_model, selected),
        format_count(len(evaluation.ranking), "model"),
        METRICS[view_model.selection_metric].title,
        protocol.fold_method,
        format_count(protocol.train_row_count, "training row"),
    )
    if weights := view_model.fit_summaries.fits[selected].member_weights:
        yield _format_sentence("It averages {}.", format_member_weights(weights))
    ranks = view_model.ranks
    if tied := [name for name in ranks if name != selected and ranks[name] == ranks.get(selected)]:
        yield _format_sentence("It ties with {}.", tied)
    if selected == BASELINE:
        yield Markup("No model that uses the features does better.")


def _describe_performance(view_model: StudyViewModel) -> Iterator[Markup]:
    evaluation, split = view_model.evaluation, view_model.splits[0]
    selected, metric = evaluation.selected_model, evaluation.metric
    scope = {
        "test": f"On {format_count(evaluation.protocol.test_row_count, 'test row')}",
        "cv": "In cross-validation",
        "train": "On the training rows",
    }[split]
    if (score := view_model.get_score(selected, split, metric)) is None:
        yield _format_sentence("{}, it has no {}.", scope, METRICS[metric].title)
        return
    result = f"{scope}, its {METRICS[metric].title} is {_format_estimate(score, metric)}"
    if selected != BASELINE and (baseline := view_model.get_score(BASELINE, split, metric)):
        result += f", against {format_score(baseline.value, metric)}"
        result += " for a baseline without features"
    yield _format_sentence("{}.", result)
    if test := view_model.get_comparisons_with_selected(split).get(BASELINE):
        verdict = _describe_outcome(test, metric, Markup("the baseline"))
        yield _format_sentence("It is {} ({}).", verdict, _format_adjusted_p_value(test))
        yield from _describe_fold_evidence(view_model, test)
    if others := [
        f"its {METRICS[name].title} is {_format_estimate(other, name, interval_name='')}"
        for name in _SECONDARY_METRICS
        if name != metric and (other := view_model.get_score(selected, split, name))
    ]:
        yield _format_sentence("{}.", capitalize_first(format_list(others)))
    if split == "cv":
        yield Markup("These folds also selected it, so the scores may be optimistic.")
    elif split == "train":
        yield Markup("Training scores favor flexible models, so this says little about new rows.")


def _describe_rivals(view_model: StudyViewModel) -> Iterator[Markup]:
    metric, split = view_model.evaluation.metric, view_model.comparison_split
    tests = dict(view_model.get_comparisons_with_selected(split))
    tests.pop(BASELINE, None)
    if not (rivals := view_model.rivals):
        return
    scope = "On the test rows" if split == "test" else "On the folds"
    if test := tests.pop(rivals[0], None):
        interval = format_interval(test.difference, metric)
        role = "the runner-up" if view_model.ranks.get(BASELINE) != 2 else "the best other model"
        yield _format_sentence(
            "{}, it is {} (difference {}{}; {}).",
            scope,
            _describe_outcome(test, metric, _format_sentence("{}, {}", role, rivals[:1])),
            format_difference(test.difference.value, metric),
            interval and f", unadjusted 95% CI {interval}",
            _format_adjusted_p_value(test),
        )
        yield from _describe_fold_evidence(view_model, test)
    else:
        yield _format_sentence("Its difference from {} could not be tested.", rivals[:1])
    significant = [test for test in tests.values() if test.is_significant]
    if better := [test.second for test in significant if not is_ahead(test, metric)]:
        yield _format_sentence("{}, it is significantly worse than {}.", scope, better)
    if worse := [test.second for test in significant if is_ahead(test, metric)]:
        yield _format_sentence("It is significantly better than {}.", worse)
    if similar := [name for name, test in tests.items() if not test.is_significant]:
        yield _format_sentence("It does not differ significantly from {}.", similar)


def _describe_simplest_model(view_model: StudyViewModel) -> Iterator[Markup]:
    """State what an interpretable model gives up against the selected one."""
    name, evaluation = view_model.simplest_adequate_model, view_model.evaluation
    if name is None or name == evaluation.selected_model or evaluation.selected_model == BASELINE:
        return
    metric, fold_test = evaluation.metric, view_model.get_comparisons_with_selected("cv")[name]
    size = format_count(view_model.count_coefficients(name), "coefficient")
    if fold_test.p_value < SIGNIFICANCE_LEVEL:
        template = "Every model with coefficients is significantly worse on the folds. The best is"
        yield _format_sentence(template + " {} ({}).", [name], size)
    else:
        yield _format_sentence("{} ({}) is not significantly worse on the folds.", [name], size)
    test = view_model.get_comparisons_with_selected("test").get(name, fold_test)
    split, difference, sign = test.split, test.difference, -1 if test.difference.value < 0 else 1
    loss = Estimate(value=sign * difference.value)
    if difference.low is not None and difference.high is not None:
        low, high = sorted((sign * difference.low, sign * difference.high))
        loss = Estimate(value=loss.value, low=low, high=high)
    if score := view_model.get_score(name, split, metric):
        interval = format_interval(loss, metric)
        yield _format_sentence(
            "{}, its {} is {}, so choosing it {} {}{}.",
            "On the test rows" if split == "test" else "There",
            METRICS[metric].title,
            format_score(score.value, metric),
            "gives up" if is_ahead(test, metric) else "gains",
            format_difference(loss.value, metric),
            interval and f" (95% CI {interval})",
        )


def _describe_outcome(test: Comparison, metric: str, other: Markup) -> Markup:
    """Return how `test.first` compares with `other`, which names `test.second`."""
    if test.is_significant:
        direction = "better" if is_ahead(test, metric) else "worse"
        return _format_sentence("significantly {} than {}", direction, other)
    if test.difference.value == 0:
        return _format_sentence("tied with {}", other)
    direction = "ahead of" if is_ahead(test, metric) else "behind"
    return _format_sentence("{} {}, but not significantly", direction, other)


def _describe_fold_evidence(view_model: StudyViewModel, test: Comparison) -> Iterator[Markup]:
    """State a significant lead on the folds if the test rows do not show one."""
    fold_test = view_model.get_comparisons_with_selected("cv").get(test.second)
    if not (fold_test and fold_test.is_significant) or test.is_significant:
        return
    if is_ahead(fold_test, view_model.evaluation.metric):
        yield Markup("On the folds that selected it, its lead is significant.")


def _describe_importance(evaluation: Evaluation) -> Iterator[Markup]:
    if not (importances := evaluation.importance.get(evaluation.selected_model)):
        return
    metric = evaluation.metric
    title = METRICS[metric].title
    effects = [
        _format_sentence("{} (by {})", [each.feature], format_difference(estimate.value, metric))
        for each in importances
        if (estimate := each.estimate).low is not None and estimate.low > 0
    ]
    if not effects:
        yield _format_sentence("No single feature clearly worsens its {} when permuted.", title)
        return
    named_effects = Markup(format_list(effects[:MAX_NAMED_FEATURES]))
    yield _format_sentence("Its {} worsens most on permuting {}.", title, named_effects)
    if len(importances) > 1:
        yield _format_sentence(
            "The 95% CI is above zero for {} of the {} assessed.",
            f"{len(effects):,}",
            format_count(len(importances), "feature"),
        )


def is_ahead(test: Comparison, metric: str) -> bool:
    """Return whether `test.first` has the better score."""
    return METRICS[metric].sign * test.difference.value > 0


def _format_adjusted_p_value(test: Comparison) -> str:
    return f"adjusted {format_p_statement(test.adjusted_p_value)}"


def _format_estimate(score: Estimate, metric: str, interval_name: str = "95% CI ") -> str:
    interval = format_interval(score, metric)
    return format_score(score.value, metric) + (interval and f" ({interval_name}{interval})")


def _format_sentence(template: str, *values: str | list[str]) -> Markup:
    """Fill `template` with escaped `values`. A list holds names, which are set in bold."""
    return Markup(template).format(
        *(_format_names(value) if isinstance(value, list) else value for value in values)
    )


def _format_names(names: list[str]) -> Markup:
    return Markup(format_list((Markup("<b>{}</b>").format(name) for name in names), max_count=6))
