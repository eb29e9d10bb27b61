"""The dependence of the four accuracies on the split, from the study's resamples and tests."""

from itertools import pairwise

from fitstudy.errors import StudyError
from fitstudy.evaluation.results import Evaluation, ResamplingSummary
from fitstudy.lessons.generative.water_study import STEP_MODELS, WaterStudy
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return each step's accuracy over random splits, and its comparison with the step before."""
    study = WaterStudy(inputs)
    accuracies = {name: study.get_accuracy(name) for name in STEP_MODELS}
    evaluation = study.evaluation
    resampled = evaluation.resampled
    if evaluation.metric != "accuracy" or resampled is None:
        raise StudyError("The study water must have metric: accuracy and resamples > 0.")
    if failed := [name for name in STEP_MODELS if name not in resampled.scores]:
        raise StudyError(f"The model {failed[0]} could not be fitted to every random split.")
    return {
        "split_count": resampled.split_count,
        "test_row_count": study.test_row_count,
        "steps": {
            name: {**accuracy, "distribution": resampled.scores[name].model_dump()}
            for name, accuracy in accuracies.items()
        },
        "transitions": [
            {"before": before, "after": after}
            | _get_mcnemar_test(evaluation, before, after)
            | _compare_over_splits(resampled, before, after)
            for before, after in pairwise(STEP_MODELS)
        ],
    }


def _get_mcnemar_test(evaluation: Evaluation, before: str, after: str) -> LessonResult:
    """Return the stored test of the models `before` and `after`, in whichever order it is."""
    tests = [test for test in evaluation.comparisons if test.split == "test"]
    for test in tests:
        if test.first_only_count is not None and {test.first, test.second} == {before, after}:
            discordant = {test.first: test.first_only_count, test.second: test.second_only_count}
            return {
                "gained_count": discordant[after],
                "lost_count": discordant[before],
                "pair_count": len(tests),
                "p_value": test.p_value,
                "adjusted_p_value": test.adjusted_p_value,
            }
    raise StudyError(f"The study water has too few test rows to compare {before} and {after}.")


def _compare_over_splits(resampled: ResamplingSummary, before: str, after: str) -> LessonResult:
    """Count the random splits on which `after` is better than, equal to and worse than `before`."""
    [pair] = [
        item for item in resampled.differences if {item.first, item.second} == {before, after}
    ]
    win_counts = {pair.first: pair.win_count, pair.second: pair.loss_count}
    return {
        "better_count": win_counts[after],
        "equal_count": pair.tie_count,
        "worse_count": win_counts[before],
        "mean_gain": resampled.scores[after].mean - resampled.scores[before].mean,
    }
