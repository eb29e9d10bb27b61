"""Run the folds, inner folds, learning curves and random splits of a study as independent tasks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from fitstudy.metrics.base import MetricSpec
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.grid_search import assign_nested_scores, list_selection_metrics
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.model_selection.sampler import StratifiedGroupSampler
from fitstudy.model_selection.score_table import ScoreTable
from fitstudy.model_selection.scoring import ScoringTarget, fit_and_score
from fitstudy.model_selection.splitters import Fold, Splitter
from fitstudy.model_selection.task_schedule import ResamplingTask, schedule_tasks
from fitstudy.model_selection.train_test_split import compute_test_count
from fitstudy.model_selection.workers import WorkerTask, count_workers, run_in_workers
from fitstudy.parallel import is_job_process
from fitstudy.progress import announce_steps
from fitstudy.statistics.random_streams import RandomStream, subsample_indices
from fitstudy.study.schema import Candidate, SplitOptions
from fitstudy.study.workload import estimate_fit_seconds

RESAMPLE_BATCH_ROWS = 10_000  # the total rows of the random splits that one task draws
MAX_CURVE_SCORING_ROWS = 20_000  # enough for a training score that is only plotted


def run_resampling(context: StudyContext, shard_index: int = 0, shard_count: int = 1) -> ScoreTable:
    """Run one shard of the fits, side by side. Shards fill disjoint parts of the table."""
    resampler = Resampler(ResamplingPlan(context))
    fit_seconds = {
        candidate.label: estimate_fit_seconds(candidate.hyperparameters, context.shape)
        for candidate in context.candidates
    }
    schedule = partial(
        schedule_tasks, fit_seconds=fit_seconds, groups=list(context.study.models.values())
    )
    tasks = schedule(list(resampler.iterate_tasks()), worker_count=shard_count)
    tasks = tasks[shard_index::shard_count]
    seconds, is_job = sum(task.estimate_seconds(fit_seconds) for task in tasks), is_job_process()
    tasks = schedule(tasks, worker_count=count_workers(context, seconds, is_job))
    announce_steps(task.fit_count for task in tasks)
    worker_tasks = [
        WorkerTask(
            partial(resampler.run_task, task), task.fit_count, task.estimate_seconds(fit_seconds)
        )
        for task in tasks
    ]
    score_table = resampler.score_table
    for failures, task in zip(run_in_workers(context, worker_tasks, is_job), tasks, strict=True):
        score_table.merge_failures(task.split_indices, failures)
    return score_table


class Resampler:
    """Creates the tasks of `plan`. Each writes its own part of `score_table`."""

    def __init__(self, plan: ResamplingPlan) -> None:
        self.plan, self.context = plan, plan.context
        stored_row_count = plan.out_of_fold_repeat_count * len(plan.out_of_fold_indices)
        self.score_table = plan.allocate_scores(
            plan.split_count, stored_row_count
        ).copy_to_shared_memory()
        self._swept_candidates = [each for grid in self.context.sweeps.values() for each in grid]
        self._selection_metrics = list_selection_metrics(self.context)
        self._single_fits = dict.fromkeys(self.context.label_indices, 1)

    def run_task(self, task: ResamplingTask) -> np.ndarray:
        """Run `task`, and return the failures of its splits, which are not in shared memory."""
        task.score(task.candidates)
        return self.score_table.failures[task.split_indices]

    def iterate_tasks(self) -> Iterator[ResamplingTask]:
        """Yield all tasks, in an order that depends on the study alone."""
        plan, context = self.plan, self.context
        for repeat in range(plan.repeat_count):
            splitter = plan.make_splitter(context.train_sampler, RandomStream.FOLDS + repeat)
            numbered_folds = list(enumerate(splitter.folds, start=repeat * plan.fold_count))
            for fold_number, fold in numbered_folds:
                yield from self._iterate_fold_tasks(splitter, fold, fold_number)
            if self._swept_candidates:
                yield from self._iterate_inner_tasks(splitter, numbered_folds)
        if context.study.resamples:
            yield from self._iterate_random_split_tasks()

    def _iterate_fold_tasks(
        self, splitter: Splitter, fold: Fold, fold_number: int
    ) -> Iterator[ResamplingTask]:
        """Yield the task of `fold`, and one for each smaller size of its learning curve."""
        plan, candidates = self.plan, self.context.candidates
        has_curve, fraction = fold_number < plan.curve_fold_count, 1 - 1 / plan.fold_count
        split_indices = [plan.fold_indices[fold_number]]
        split_indices += [plan.curve_train_indices[-1, fold_number]] if has_curve else []
        score = partial(self._score_fold, splitter, fold, fold_number)
        yield ResamplingTask(score, candidates, split_indices, self._single_fits, fraction)
        for point, unit_count in enumerate(plan.curve_unit_counts if has_curve else ()):
            split_indices = [
                plan.curve_train_indices[point, fold_number],
                plan.curve_validation_indices[point, fold_number],
            ]
            score = partial(self._score_curve_point, splitter, fold, fold_number, point)
            fraction = unit_count / splitter.sampler.unit_count
            yield ResamplingTask(score, candidates, split_indices, self._single_fits, fraction)

    def _iterate_inner_tasks(
        self, splitter: Splitter, numbered_folds: list[tuple[int, Fold]]
    ) -> Iterator[ResamplingTask]:
        """Inner folds with the same training rows share one task, which halves the nested fits."""
        by_train_parts = defaultdict(list)
        for fold_number, fold in numbered_folds:
            inner_folds = splitter.make_inner_splitter(fold).folds
            split_indices = self.plan.inner_fold_indices[fold_number]
            for split_index, inner in zip(split_indices, inner_folds, strict=False):
                by_train_parts[inner.train_parts].append((split_index, inner.validation_parts))
        for train_parts, validations in by_train_parts.items():
            yield ResamplingTask(
                partial(self._score_inner_folds, splitter, train_parts, validations),
                self._swept_candidates,
                [split_index for split_index, _ in validations],
                self._single_fits,
                (1 - 1 / self.plan.fold_count) ** 2,
            )

    def _iterate_random_split_tasks(self) -> Iterator[ResamplingTask]:
        context, split_count = self.context, self.context.study.resamples
        sampler = context.train_sampler.select_rows(np.arange(len(context.table)))
        batch_size = max(1, RESAMPLE_BATCH_ROWS // len(sampler.row_indices))
        swept_labels = (candidate.label for candidate in self._swept_candidates)
        split_fits = self._single_fits | dict.fromkeys(swept_labels, 1 + self.plan.fold_count)
        for start in range(0, split_count, batch_size):
            split_numbers = range(start, min(start + batch_size, split_count))
            yield ResamplingTask(
                partial(self._score_random_splits, sampler, split_numbers),
                context.candidates,
                self.plan.resample_indices[start : split_numbers.stop].tolist(),
                {label: count * len(split_numbers) for label, count in split_fits.items()},
                len(context.train_indices) / len(context.table),
            )

    def _fit_and_score_folds(
        self,
        candidates: Iterable[Candidate],
        train_indices: np.ndarray,
        targets: Sequence[ScoringTarget],
        metrics: Sequence[MetricSpec],
    ) -> None:
        # The variance of a small fold is too noisy to serve as the denominator of R².
        variance = self.context.train_variance
        fit_and_score(
            self.context, candidates, train_indices, targets, self.score_table, metrics, variance
        )

    def _score_fold(
        self, splitter: Splitter, fold: Fold, fold_number: int, candidates: Sequence[Candidate]
    ) -> None:
        plan, context = self.plan, self.context
        train_indices, validation_indices = splitter.get_split_indices(fold)
        target = ScoringTarget(plan.fold_indices[fold_number], validation_indices)
        if (repeat := fold_number // plan.fold_count) < plan.out_of_fold_repeat_count:
            is_stored = np.isin(plan.out_of_fold_indices, validation_indices, kind="table")
            target = target._replace(
                out_of_fold_rows=plan.get_out_of_fold_slice(repeat).start + is_stored.nonzero()[0],
                stored_positions=validation_indices.searchsorted(
                    plan.out_of_fold_indices[is_stored]
                ),
            )
        targets = [target]
        if fold_number < plan.curve_fold_count:
            split_index = plan.curve_train_indices[-1, fold_number]
            targets.append(ScoringTarget(split_index, _subsample_rows(train_indices)))
        self._fit_and_score_folds(candidates, train_indices, targets, context.metrics)

    def _score_inner_folds(
        self,
        splitter: Splitter,
        train_parts: tuple[int, ...],
        validations: list[tuple[int, tuple[int, ...]]],
        candidates: Sequence[Candidate],
    ) -> None:
        train_indices = splitter.get_row_indices(train_parts)
        targets = [
            ScoringTarget(split_index, row_indices)
            for split_index, parts in validations
            if len(row_indices := splitter.get_row_indices(parts))
        ]
        if len(train_indices) and targets:
            self._fit_and_score_folds(candidates, train_indices, targets, self._selection_metrics)

    def _score_curve_point(
        self,
        splitter: Splitter,
        fold: Fold,
        fold_number: int,
        point: int,
        candidates: Sequence[Candidate],
    ) -> None:
        plan, context = self.plan, self.context
        train_indices, validation_indices = splitter.get_split_indices(fold)
        seed, stream = context.study.cv.seed, RandomStream.LEARNING_CURVE + fold_number
        subset = splitter.subsample_rows(train_indices, plan.curve_unit_counts[point], seed, stream)
        targets = [
            ScoringTarget(plan.curve_train_indices[point, fold_number], _subsample_rows(subset)),
            ScoringTarget(plan.curve_validation_indices[point, fold_number], validation_indices),
        ]
        self._fit_and_score_folds(candidates, subset, targets, [context.metric])

    def _score_random_splits(
        self, sampler: StratifiedGroupSampler, split_numbers: range, candidates: Sequence[Candidate]
    ) -> None:
        """`candidates` has all or none of each sweep."""
        context, labels = self.context, {candidate.label for candidate in candidates}
        swept_names = [name for name, grid in context.sweeps.items() if grid[0].label in labels]
        swept_candidates = [each for name in swept_names for each in context.sweeps[name]]
        test_count = context.test_sampler.unit_count or compute_test_count(
            sampler.unit_count, SplitOptions().test_fraction
        )
        seed, stream = context.study.split.seed, RandomStream.RESAMPLES + split_numbers.start
        holdouts = sampler.draw_holdouts(test_count, seed, stream, len(split_numbers))
        for split_number, is_train, is_test in zip(split_numbers, ~holdouts, holdouts, strict=True):
            train_indices, test_indices = is_train.nonzero()[0], is_test.nonzero()[0]
            if len(test_indices) == 0:
                return
            split_index = self.plan.resample_indices[split_number]
            targets = [ScoringTarget(split_index, test_indices)]
            fit_and_score(
                context, candidates, train_indices, targets, self.score_table, context.metrics
            )
            if swept_names:
                train_sampler = sampler.select_rows(train_indices)
                inner_scores = self._score_candidates(train_sampler, split_number, swept_candidates)
                assign_nested_scores(
                    context, swept_names, inner_scores, self.score_table, split_index
                )

    def _score_candidates(
        self, sampler: StratifiedGroupSampler, split_number: int, candidates: Sequence[Candidate]
    ) -> ScoreTable:
        """Cross-validate `candidates` on the training rows of one random split."""
        splitter = self.plan.make_splitter(sampler, RandomStream.RESAMPLE_FOLDS + split_number)
        scores = self.plan.allocate_scores(len(splitter.folds))
        for fold_index, fold in enumerate(splitter.folds):
            train_indices, validation_indices = splitter.get_split_indices(fold)
            fit_and_score(
                self.context,
                candidates,
                train_indices,
                [ScoringTarget(fold_index, validation_indices)],
                scores,
                self._selection_metrics,
                self.context.train_variance,
            )
        return scores


def _subsample_rows(row_indices: np.ndarray) -> np.ndarray:
    return row_indices[subsample_indices(len(row_indices), MAX_CURVE_SCORING_ROWS)]
