"""Score the final models on the training and test rows, and assemble the study's evaluation."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fitstudy.errors import FitError, StudyWarning
from fitstudy.evaluation import aggregation, diagnostics, prediction_grids
from fitstudy.evaluation.calibration import compute_calibration
from fitstudy.evaluation.comparisons import compare_all_pairs, compare_on_rows
from fitstudy.evaluation.decisions import analyze_decisions, apply_threshold
from fitstudy.evaluation.explanations import explain_features, explain_models
from fitstudy.evaluation.results import (
    Comparison,
    Diagnostics,
    Evaluation,
    EvaluationProtocol,
    FitSummaries,
    HeldOutPredictions,
    Scores,
    SplitName,
    Sweep,
)
from fitstudy.evaluation.warnings import check_predictions, collect_warnings, count_excluded_rows
from fitstudy.metrics.predictions import Predictions
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.out_of_fold import get_out_of_fold_predictions
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.model_selection.scoring import predict_rows
from fitstudy.model_selection.stacking import fill_ensemble_scores
from fitstudy.models.model import Model
from fitstudy.progress import track_steps
from fitstudy.statistics.clustering import list_clusterings
from fitstudy.statistics.estimate import Estimate
from fitstudy.statistics.hypothesis_tests import compare_fold_scores
from fitstudy.statistics.numeric import drop_nan, round_to_significant_digits
from fitstudy.statistics.ratio_estimator import RatioEstimator


class Evaluator:
    """Exhaust `evaluate_models`, then call `summarize_study`.

    Models are evaluated one at a time, so only one model's predictions are in memory.

    Parameters
    ----------
    score_table : ScoreTable
        The result of `run_resampling`, merged over all shards.
    summaries, models
        The result of `fit_final_models`.
    """

    def __init__(
        self,
        context: StudyContext,
        score_table: ScoreTable,
        summaries: FitSummaries,
        models: dict[str, Model],
    ) -> None:
        self.context, self.summaries, self.models = context, summaries, models
        self.plan, self.score_table = ResamplingPlan(context), score_table
        self.plan.fill_nested_scores(score_table)
        fill_ensemble_scores(self.plan, score_table)
        self.fold_scores = score_table[self.plan.fold_indices]
        self.resample_scores = score_table[self.plan.resample_indices]
        self.rows_by_split: dict[SplitName, np.ndarray] = {"train": context.train_indices}
        if len(context.test_indices):
            self.rows_by_split["test"] = context.test_indices
        self.diagnosed_on: SplitName = "cv" if self.plan.fold_count else "train"
        if len(context.test_indices):
            self.diagnosed_on = "test"
        self.test_clusterings = context.list_clusterings(context.test_indices)
        self.model_warnings: list[StudyWarning] = []
        self.scores: dict[str, Scores] = {label: {} for label in context.label_indices}
        self.failures: dict[str, dict[SplitName, str]] = {label: {} for label in self.scores}
        self.test_estimators: dict[str, RatioEstimator] = {}  # of the study's metric, by name
        self.diagnostics: dict[str, Diagnostics] = {}

    def evaluate_models(self) -> Iterator[HeldOutPredictions]:
        """Score each model and its candidates, and yield its predictions for the test rows."""
        for name in track_steps(list(self.context.study.models)):
            predictions = self._evaluate_model(name)
            if predictions is not None:
                yield HeldOutPredictions(
                    name,
                    predictions.row_indices,
                    predictions.y_true,
                    apply_threshold(self.models[name], predictions),
                    predictions.response if predictions.is_probabilistic else None,
                )

    def summarize_study(self) -> Evaluation:
        """Rank and compare the evaluated models."""
        context = self.context
        ranked_on: SplitName = "cv" if self.plan.fold_count else "train"
        selected_model = self.summaries.selected_model
        ranking = [selected_model, *self._rank_models(ranked_on), *context.study.models]
        ranking = list(dict.fromkeys(ranking))
        comparisons = [*self._compare_on_test(ranking), *self._compare_on_folds(ranking)]
        importance = explain_models(self.plan, ranking, self.models)
        sweeps = {
            name: Sweep(
                tuning_result=self.summaries.tuning_results[name],
                candidates={candidate.label: candidate.swept_options for candidate in grid},
            )
            for name, grid in context.sweeps.items()
        }
        return Evaluation(
            task=context.study.task,
            metric=context.metric.name,
            classes=list(context.classes),
            positive_class=context.classes[context.positive_index]
            if len(context.classes) == 2
            else None,
            selected_model=selected_model,
            protocol=_describe_protocol(self.plan, comparisons),
            scores=self.scores,
            failures={label: messages for label, messages in self.failures.items() if messages},
            ranked_on=ranked_on,
            ranking=ranking,
            comparisons=comparisons,
            sweeps=sweeps,
            diagnosed_on=self.diagnosed_on,
            diagnostics=self.diagnostics,
            importance=importance,
            partial_dependence=explain_features(
                context, self.models[selected_model], importance.get(selected_model, [])
            ),
            resampled=aggregation.summarize_distributions(
                context, self.resample_scores, self._rank_models("resampled")
            ),
            warnings=collect_warnings(self.plan, sweeps, self.model_warnings),
            provided_options=context.provided_options,
        )

    def _evaluate_model(self, name: str) -> Predictions | None:
        """Return the predictions for the test rows, if there are any."""
        tuning_result = self.summaries.tuning_results.get(name)
        selected_label = tuning_result.label if tuning_result else name
        by_split = self._score_final_fit(name)
        for candidate in self.context.sweeps.get(name, ()):
            if candidate.label == selected_label:
                self.scores[candidate.label] = dict(self.scores[name])
                self.failures[candidate.label] = dict(self.failures[name])
            else:
                self._score_final_fit(candidate.label)
            self._summarize_resampling(candidate.label)
        self._summarize_resampling(name)
        if selected_label is None or not by_split:
            return None
        model = self.models[name]
        y_predicted = np.concatenate([each.y_predicted for each in by_split.values()])
        self.model_warnings += check_predictions(self.context, name, model, y_predicted)
        predictions = by_split.get(self.diagnosed_on)
        if self.diagnosed_on == "cv":
            predictions = get_out_of_fold_predictions(
                self.plan, self.score_table, selected_label, model
            )
        if predictions is not None:
            self.diagnostics[name] = self._compute_diagnostics(name, selected_label, predictions)
        return by_split.get("test")

    def _score_final_fit(self, label: str) -> dict[SplitName, Predictions]:
        """Return the predictions for the training rows and the test rows, unless they failed."""
        if failure := self.summaries.fits[label].failure:
            self.failures[label] = dict.fromkeys(self.rows_by_split, failure)
            return {}
        by_split = {}
        for split, row_indices in self.rows_by_split.items():
            try:
                by_split[split] = predict_rows(self.context, self.models[label], row_indices)
                self.scores[label][split] = self._estimate_scores(label, split, by_split[split])
            except FitError as error:
                self.failures[label][split] = str(error)
        return by_split

    def _estimate_scores(
        self, label: str, split: SplitName, predictions: Predictions
    ) -> dict[str, Estimate]:
        context, estimates = self.context, {}
        for metric in context.metrics:
            if np.isnan(value := metric.compute_score(predictions)):
                continue
            estimates[metric.name] = Estimate(value=value)
            if split == "train" or not self.test_clusterings:
                continue
            by_row = metric.build_estimator(predictions)
            interval = metric.compute_widest_interval(predictions, by_row, self.test_clusterings)
            estimates[metric.name] = metric.build_estimate(value, interval)
            if metric is context.metric and label in context.study.models:
                self.test_estimators[label] = by_row
        return estimates

    def _summarize_resampling(self, label: str) -> None:
        label_index = self.context.label_indices[label]
        if failure := aggregation.describe_failures(self.fold_scores, label_index, "folds"):
            self.failures[label]["cv"] = failure
        elif estimates := aggregation.summarize_folds(self.plan, self.fold_scores, label):
            self.scores[label]["cv"] = estimates
        resamples = self.resample_scores
        if failure := aggregation.describe_failures(resamples, label_index, "random splits"):
            self.failures[label]["resampled"] = failure
        elif estimates := aggregation.summarize_resamples(self.context, resamples, label):
            self.scores[label]["resampled"] = estimates

    def _compute_diagnostics(self, name: str, label: str, predictions: Predictions) -> Diagnostics:
        context, model, classes = self.context, self.models[name], self.context.classes
        learning_curve = aggregation.compute_learning_curve(self.plan, self.score_table, label)
        clusterings = context.list_clusterings(predictions.row_indices)
        if not classes:
            test_predictions = predictions if self.diagnosed_on == "test" else None
            return Diagnostics(
                learning_curve=learning_curve,
                prediction_interval=diagnostics.assess_prediction_interval(
                    model, test_predictions, clusterings
                ),
                residuals=diagnostics.sample_residuals(predictions, self.diagnosed_on == "test"),
                curves=prediction_grids.compute_regression_curves(context, name, self.models),
            )
        calibration = decisions = None
        if model.is_probabilistic:
            calibration = compute_calibration(predictions, classes, clusterings)
        if len(classes) == 2:
            decisions = analyze_decisions(model, predictions, clusterings)
        return Diagnostics(
            learning_curve=learning_curve,
            confusion=diagnostics.compute_confusion_matrix(predictions),
            roc=diagnostics.compute_roc_curves(predictions, classes),
            calibration=calibration,
            decisions=decisions,
            boundary=prediction_grids.compute_decision_boundary(context, model),
        )

    def _rank_models(self, split: SplitName) -> list[str]:
        """Return the names that have a score on `split`, best first. Ties keep the file's order."""
        metric = self.context.metric
        values = {
            name: round_to_significant_digits(self.scores[name][split][metric.name].value)
            for name in self.context.study.models
            if metric.name in self.scores[name].get(split, {})
        }
        return sorted(values, key=lambda name: -metric.sign * values[name])

    def _compare_on_test(self, ranking: list[str]) -> list[Comparison]:
        names = [name for name in ranking if name in self.test_estimators]
        run_test = partial(compare_on_rows, self.context.metric, self.test_clusterings)
        return compare_all_pairs(
            "test", {name: self.test_estimators[name] for name in names}, run_test
        )

    def _compare_on_folds(self, ranking: list[str]) -> list[Comparison]:
        scores = {}
        for name in ranking:
            values = aggregation.get_split_scores(self.context, self.fold_scores, name)
            if "cv" in self.scores[name] and len(drop_nan(values)) > 1:
                scores[name] = values
        run_test = partial(
            compare_fold_scores,
            fold_count=self.plan.fold_count,
            unit_count=self.plan.splitter.sampler.unit_count,
        )
        return compare_all_pairs("cv", scores, run_test)


def _describe_protocol(plan: ResamplingPlan, comparisons: list[Comparison]) -> EvaluationProtocol:
    context = plan.context
    is_grouped, test_unit_count = (
        context.dataset.groups is not None,
        context.test_sampler.unit_count,
    )
    time_order = context.dataset.time_order
    blocks = next(iter(list_clusterings(None, time_order, context.test_indices)), None)
    has_intervals = bool(context.list_clusterings(context.test_indices))
    return EvaluationProtocol(
        split_form=context.study.split.form,
        is_stratified=bool(context.classes) and time_order is None,
        is_ordered=time_order is not None,
        copied_row_count=context.copied_row_count,
        excluded_row_count=count_excluded_rows(context),
        test_block_count=None if blocks is None else int(blocks.max()) + 1,
        train_row_count=len(context.train_indices),
        test_row_count=len(context.test_indices),
        train_group_count=context.train_sampler.unit_count if is_grouped else None,
        test_group_count=test_unit_count if is_grouped else None,
        train_class_counts=context.count_classes(context.train_indices),
        test_class_counts=context.count_classes(context.test_indices),
        fold_count=plan.fold_count,
        repeat_count=plan.repeat_count,
        inner_fold_count=plan.inner_fold_count,
        fold_method=f"{plan.fold_count}-fold {plan.splitter.title}",
        interval_methods={
            metric.name: metric.interval_method for metric in context.metrics if has_intervals
        },
        test_methods={comparison.split: comparison.method for comparison in comparisons},
    )
