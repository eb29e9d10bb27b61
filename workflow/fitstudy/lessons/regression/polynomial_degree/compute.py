"""Polynomials of increasing degree on the lecture's 20 points, from the results of the study cp."""

from fitstudy.errors import StudyError
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.regression.lecture_errors import build_error_claims, list_candidates
from fitstudy.lessons.serialization import LessonResult


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the errors and the fitted curve of each degree, and the claims cp.*."""
    evaluation = inputs.load_evaluation("cp")
    candidates = list_candidates(evaluation, "polynomial", "degree")
    diagnostics = evaluation.diagnostics.get("polynomial")
    if diagnostics is None or diagnostics.curves is None:
        raise StudyError("The model polynomial must be fitted to exactly one numeric feature.")
    claims: dict[str, float] = {}
    for candidate in candidates:
        claims |= build_error_claims(f"cp.degree{candidate['degree']}", candidate)
        if candidate["degree"] == 1:
            for estimate in inputs.load_fit_summaries("cp")[candidate["label"]].coefficients:
                claim_id = "cp.intercept" if estimate.term == "intercept" else "cp.slope"
                claims[claim_id] = estimate.value
    return {"candidates": candidates, "curves": diagnostics.curves.model_dump(), "claims": claims}
