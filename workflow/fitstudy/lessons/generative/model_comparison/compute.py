"""The test accuracy of the lecture's four models, and the posterior maps of QDA and LDA."""

from fitstudy.lessons.generative.water_study import STEP_MODELS, WaterStudy
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.published_values import load_published_values
from fitstudy.lessons.serialization import LessonResult


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the published and computed accuracy of each step, the maps and the claims story.*."""
    study = WaterStudy(inputs)
    steps = {name: _describe_step(study, name) for name in STEP_MODELS}
    protocol = study.evaluation.protocol
    return {
        "steps": steps,
        "train_row_count": protocol.train_row_count,
        "test_row_count": protocol.test_row_count,
        "majority_fraction": max(protocol.test_class_counts) / protocol.test_row_count,
        "maps": {kind: study.compute_posterior_map(kind) for kind in ("qda", "lda")},
        "claims": {f"story.{name}": step["value"] for name, step in steps.items()},
    }


def _describe_step(study: WaterStudy, model_name: str) -> LessonResult:
    published = load_published_values()[f"story.{model_name}"]
    return {**study.get_accuracy(model_name), "published": float(published.printed)}
