"""The results of one study, with the lookups that its page and CSV files need.

As in `fitstudy.evaluation.results`, a *name* identifies a model of the study file, and a *label*
identifies a model or one candidate of its sweep.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from fitstudy.dataset import Column
from fitstudy.evaluation.results import (
    SIGNIFICANCE_LEVEL,
    Comparison,
    Diagnostics,
    Evaluation,
    FitSummaries,
    FitSummary,
    OptionValue,
    SplitName,
)
from fitstudy.metrics.registry import list_metrics
from fitstudy.models.hyperparameters import Hyperparameters
from fitstudy.report.formatting import SPLIT_TITLES, format_count, format_list
from fitstudy.report.plotting.style import COLOR_COUNT
from fitstudy.statistics.estimate import Estimate
from fitstudy.study.parameter_grid import BASELINE
from fitstudy.study.schema import Study
from fitstudy.tables.load_report import LoadReport
lazy from fitstudy.external.resolution import apply_provided_options

MAX_CLASSES = 20
MAX_LISTED_MODELS = 30
MAX_DETAILED_MODELS = COLOR_COUNT


@dataclass(frozen=True)
class StudyViewModel:
    """Everything that the report of one study shows.

    Attributes
    ----------
    study : Study
    evaluation : Evaluation
    fit_summaries : FitSummaries
        The fits on all training rows.
    load_report : LoadReport
        The features, row counts, notes and warnings from reading the data.
    columns : tuple of Column
        The columns of the loaded table.
    """

    study: Study
    evaluation: Evaluation
    fit_summaries: FitSummaries
    load_report: LoadReport
    columns: tuple[Column, ...]

    def __post_init__(self) -> None:
        if options := self.evaluation.provided_options:
            object.__setattr__(self, "study", apply_provided_options(self.study, options))

    @cached_property
    def splits(self) -> list[SplitName]:
        """The splits that the protocol has, in the order test, cv, train."""
        protocol = self.evaluation.protocol
        sizes: dict[SplitName, int] = {
            "test": protocol.test_row_count,
            "cv": protocol.fold_count,
            "train": protocol.train_row_count,
        }
        return [split for split, size in sizes.items() if size]

    @cached_property
    def selection_metric(self) -> str | None:
        """The metric that selected the model, or None if no model could be cross-validated.

        It is the first metric of the task if the study's is undefined for every model.
        """
        evaluation = self.evaluation
        scores = [each for name in evaluation.ranking if (each := self.get_scores(name, "cv"))]
        if not self.get_scores(evaluation.selected_model, "cv"):
            return None
        is_defined = any(evaluation.metric in each for each in scores)
        return evaluation.metric if is_defined else list_metrics(evaluation.task)[0].name

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The rank of each model that has a score. Ties get the lowest rank: 1, 2, 2, 4."""
        evaluation, rank_by_value = self.evaluation, dict[float, int]()
        values = {
            name: score.value
            for name in evaluation.ranking
            if (score := self.get_score(name, evaluation.ranked_on, evaluation.metric))
        }
        return {
            name: rank_by_value.setdefault(value, rank)
            for rank, (name, value) in enumerate(values.items(), start=1)
        }

    @property
    def rivals(self) -> list[str]:
        """The ranked models other than the selected one and the baseline, best first."""
        return [
            name for name in self.ranks if name not in (self.evaluation.selected_model, BASELINE)
        ]

    @property
    def comparison_split(self) -> SplitName:
        """The test rows if the selected model was compared on them, and otherwise the folds."""
        return "test" if self.get_comparisons_with_selected("test") else "cv"

    @property
    def diagnosed_rows(self) -> str:
        """The rows that diagnostics and importance are computed on, as a sentence names them."""
        return {
            "test": f"the {format_count(self.evaluation.protocol.test_row_count, 'test row')}",
            "cv": "the held-out folds",
            "train": "the training rows",
        }[self.evaluation.diagnosed_on]

    @cached_property
    def listed_models(self) -> list[str]:
        """The names shown in tables and interval plots, best first, always with the baseline."""
        return list(dict.fromkeys([*self.evaluation.ranking[:MAX_LISTED_MODELS], BASELINE]))

    @cached_property
    def diagnostics(self) -> dict[str, Diagnostics]:
        """The diagnostics of the best models by name, best first, without the baseline."""
        diagnostics = self.evaluation.diagnostics
        names = [name for name in self._non_baseline_models if name in diagnostics]
        return {name: diagnostics[name] for name in names[:MAX_DETAILED_MODELS]}

    @property
    def models_with_coefficients(self) -> list[str]:
        """The names of the models that have coefficients, best first, without the baseline."""
        fits = self.fit_summaries.fits
        return [name for name in self._non_baseline_models if fits[name].coefficients]

    @property
    def simplest_adequate_model(self) -> str | None:
        """The model with the fewest nonzero coefficients that the folds do not show to be worse.

        If every model with coefficients is significantly worse than the selected one, this is the
        best of them. It is None if no such model was cross-validated.
        """
        tests, selected = self.get_comparisons_with_selected("cv"), self.evaluation.selected_model
        names = [name for name in self.models_with_coefficients if name in (selected, *tests)]
        adequate = [
            name for name in names if name == selected or tests[name].p_value >= SIGNIFICANCE_LEVEL
        ]
        return min(adequate, key=self.count_coefficients, default=next(iter(names), None))

    def count_coefficients(self, name: str) -> int:
        """Return the number of nonzero coefficients of the model `name`."""
        return sum(each.value != 0 for each in self.fit_summaries.fits[name].coefficients)

    @property
    def featured_coefficient_models(self) -> list[str]:
        """The simplest adequate model, and the best whose coefficients have intervals."""
        names, fits = self.models_with_coefficients, self.fit_summaries.fits
        with_intervals = [name for name in names if fits[name].standard_error_method]
        featured = [name] if (name := self.simplest_adequate_model) else names[:1]
        return list(dict.fromkeys(featured + with_intervals[:1]))

    @property
    def unconverged_candidates(self) -> list[str]:
        """The labels of the rejected candidates that were fitted but did not converge."""
        fits = self._rejected_fits
        return [label for label, fit in fits.items() if not (fit.failure or fit.converged)]

    def get_scores(self, label: str, split: SplitName) -> dict[str, Estimate]:
        """Return the defined scores of `label` by metric, followed by its diagnostic scores."""
        scores = self.evaluation.scores.get(label, {}).get(split, {})
        diagnostics = self.evaluation.diagnostics.get(label)
        if not (scores and diagnostics and split == self.evaluation.diagnosed_on):
            return scores
        if calibration := diagnostics.calibration:
            line = {
                "calibration_intercept": calibration.intercept,
                "calibration_slope": calibration.slope,
            }
            scores = scores | {key: estimate for key, estimate in line.items() if estimate}
        return scores | (diagnostics.decisions.rates if diagnostics.decisions else {})

    def get_score(self, label: str, split: SplitName, metric: str) -> Estimate | None:
        """Return the score of `label`, or None if its fit failed or `metric` is undefined."""
        return self.evaluation.scores.get(label, {}).get(split, {}).get(metric)

    def has_failed(self, label: str, split: SplitName) -> bool:
        """Return whether a fit of `label` for `split` failed."""
        return split in self.evaluation.failures.get(label, {})

    def get_selected_label(self, name: str) -> str | None:
        """Return the label of the candidate that tuning selected for `name`, if there is one."""
        tuning_result = self.fit_summaries.tuning_results.get(name)
        return tuning_result.label if tuning_result else None

    def get_selected_options(self, name: str) -> dict[str, OptionValue]:
        """Return the swept options that tuning selected for `name`; none if it is not swept."""
        label = self.get_selected_label(name)
        return self.evaluation.sweeps[name].candidates[label] if label else {}

    def get_hyperparameters(self, name: str) -> Hyperparameters:
        """Return the hyperparameters of `name`: those of its selected or else first candidate."""
        grid, label = self.study.models[name], self.get_selected_label(name)
        return next((each for each in grid if each.label == label), grid[0]).hyperparameters

    def get_comparisons_with_selected(self, split: SplitName) -> dict[str, Comparison]:
        """Return the tests of the selected model on `split`, by the name of the other model."""
        selected = self.evaluation.selected_model
        return {
            test.second: test for test in self.list_comparisons(split) if test.first == selected
        }

    def list_comparisons(self, split: SplitName) -> list[Comparison]:
        """Return the pairwise tests on `split`."""
        return [test for test in self.evaluation.comparisons if test.split == split]

    def group_failures(self) -> dict[str, list[str]]:
        """Map each failure message to the labels that it affects.

        A label that could be fitted to all training rows is followed by the splits that failed.
        If no candidate of a sweep could be fitted, only the model's name is listed.
        """
        failures, labels_by_message = self.evaluation.failures, defaultdict(list)
        for name, candidates in self.study.models.items():
            labels = [] if self.has_failed(name, "train") else [each.label for each in candidates]
            for label in filter(failures.get, dict.fromkeys([name, *labels])):
                messages = failures[label]
                if "train" in messages:
                    labels_by_message[messages["train"]].append(label)
                else:
                    splits = format_list(SPLIT_TITLES[split].lower() for split in messages)
                    labels_by_message[next(iter(messages.values()))].append(f"{label} ({splits})")
        return dict(labels_by_message)

    def group_fit_warnings(self) -> dict[str, list[str]]:
        """Map each warning of a model's final fit to the names that it affects."""
        fits = self.fit_summaries.fits
        return _group_by_warning({name: fits[name] for name in self.study.models})

    def group_candidate_warnings(self) -> dict[str, list[str]]:
        """Map each warning of a candidate that tuning rejected to the labels that it affects."""
        return _group_by_warning(self._rejected_fits)

    @property
    def _non_baseline_models(self) -> list[str]:
        return [name for name in self.evaluation.ranking if name != BASELINE]

    @property
    def _rejected_fits(self) -> dict[str, FitSummary]:
        return {
            candidate.label: self.fit_summaries.fits[candidate.label]
            for name, grid in self.study.sweeps.items()
            for candidate in grid
            if candidate.label != self.get_selected_label(name)
        }


def _group_by_warning(fits: dict[str, FitSummary]) -> dict[str, list[str]]:
    labels_by_message = defaultdict(list)
    for label, fit in fits.items():
        for message in fit.warnings:
            labels_by_message[message].append(label)
    return dict(labels_by_message)
