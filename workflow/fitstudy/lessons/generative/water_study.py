"""Access to the Water-or-Normal study, validated against the protocol of the lecture."""

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.evaluation.prediction_grids import compute_decision_boundary
from fitstudy.lessons.common.pokemon_dataset import STATS
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy.models.fitting import fit_model, fit_preprocessor
from fitstudy.models.model import Model
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.training_set import TrainingSet

CLASSES = ("Normal", "Water")
NORMAL, WATER = range(2)
TWO_STATS = ("defense", "sp_defense")
SIX_STATS = STATS[1:]  # without Total, which is their sum
STEP_MODELS = ("qda2", "qda7", "lda7", "logistic7")  # the lecture's four steps, in order
LECTURE_HYPERPARAMETERS = {
    "qda2": parse_hyperparameters({"kind": "qda", "features": TWO_STATS}),
    "qda7": parse_hyperparameters({"kind": "qda"}),
    "lda7": parse_hyperparameters({"kind": "lda"}),
    "logistic7": parse_hyperparameters({"kind": "logistic"}),
    "naive_bayes7": parse_hyperparameters({"kind": "gaussian_nb"}),
}
MODEL_TITLES = {
    "qda2": "Two stats",
    "qda7": "Seven stats",
    "lda7": "Shared covariance",
    "logistic7": "Logistic regression",
    "naive_bayes7": "Naive Bayes",
}


class WaterStudy:
    """The rows and stored scores of the study water.

    The constructor and the methods raise StudyError if the study differs from the lecture's in a
    way that invalidates their result.
    """

    def __init__(self, inputs: LessonInputs) -> None:
        self.context = context = inputs.load_context("water")
        self.evaluation = inputs.load_evaluation("water")
        self.test_row_count = len(context.test_indices)
        if context.classes != CLASSES or sorted(context.feature_names) != sorted(STATS):
            raise StudyError("The study water must classify Water and Normal by the seven stats.")
        if any(context.table.get_column(stat).levels for stat in STATS):
            raise StudyError("Every stat of the study water must be numeric.")
        if not self.test_row_count or min(self.evaluation.protocol.train_class_counts) <= len(
            STATS
        ):
            raise StudyError(
                f"The study water must have test rows, and more than {len(STATS)} training rows "
                "of each class."
            )

    def get_accuracy(self, model_name: str) -> LessonResult:
        """Return the stored test accuracy of a key of `LECTURE_HYPERPARAMETERS`.

        The keys are "value", "low", "high", "correct_count", "train_accuracy" and "title".
        """
        study = self.context.study
        hyperparameters = [candidate.hyperparameters for candidate in study.models[model_name]]
        if hyperparameters != [LECTURE_HYPERPARAMETERS[model_name]]:
            raise StudyError(f"The model {model_name} in the study water is not the lecture's.")
        scores = self.evaluation.scores.get(model_name, {})
        if "test" not in scores or "train" not in scores:
            raise StudyError(f"The model {model_name} in the study water could not be fitted.")
        estimate = scores["test"]["accuracy"]
        if estimate.low is None or study.split.group:
            raise StudyError("A Wilson interval needs at least 2 test rows, and no split.group.")
        return {
            "value": estimate.value,
            "low": estimate.low,
            "high": estimate.high,
            "correct_count": round(estimate.value * self.test_row_count),
            "train_accuracy": scores["train"]["accuracy"].value,
            "title": MODEL_TITLES[model_name],
        }

    def fit_model(self, kind: str, stats: tuple[str, ...]) -> Model:
        """Fit a model of `kind` to the columns `stats` of the training rows."""
        hyperparameters = parse_hyperparameters({"kind": kind, "features": stats})
        training_set = TrainingSet(self.context.dataset, self.context.train_indices)
        preprocessor = fit_preprocessor(training_set, hyperparameters)
        return fit_model(training_set, hyperparameters, preprocessor)

    def count_correct(self, model: Model) -> int:
        """Return the number of test rows that `model` classifies correctly."""
        row_indices = self.context.test_indices
        predicted = model.predict_class_indices(self.context.table, row_indices)
        return int((predicted == self.context.dataset.target[row_indices]).sum())

    def compute_posterior_map(self, kind: str) -> LessonResult:
        """Return the serialized decision boundary and correct count of `kind` on `TWO_STATS`."""
        model = self.fit_model(kind, TWO_STATS)
        if (boundary := compute_decision_boundary(self.context, model)) is None:
            raise StudyError("The values of defense and sp_defense overflow on the plotted grid.")
        return {"boundary": boundary.model_dump(), "correct_count": self.count_correct(model)}

    def get_training_rows(self, stats: tuple[str, ...]) -> list[np.ndarray]:
        """Return the columns `stats` of the training rows, as one matrix for each of `CLASSES`."""
        x, is_water = self._get_rows(stats, self.context.train_indices)
        return [x[~is_water], x[is_water]]

    def get_test_rows(self, stats: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns `stats` of the test rows, and the mask of the Water rows."""
        return self._get_rows(stats, self.context.test_indices)

    def _get_rows(
        self, stats: tuple[str, ...], row_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        x = np.column_stack([self.context.table[stat][row_indices] for stat in stats])
        if np.isnan(x).any():
            raise StudyError(f"The columns {', '.join(stats)} must have no missing values.")
        return x, self.context.dataset.target[row_indices] == WATER
