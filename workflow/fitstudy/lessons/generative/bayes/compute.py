"""Bayes' rule for two boxes of blue and green balls, in exact fractions."""

from fractions import Fraction

from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult

_PRIORS = (Fraction(2, 3), Fraction(1, 3))
_BLUE_LIKELIHOODS = (Fraction(4, 5), Fraction(2, 5))


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the probabilities of each box as strings such as "4/5". `inputs` is not used."""
    joints = [prior * blue for prior, blue in zip(_PRIORS, _BLUE_LIKELIHOODS, strict=True)]
    evidence = sum(joints)
    boxes = [
        {"prior": prior, "likelihood": blue, "joint": joint, "posterior": joint / evidence}
        for prior, blue, joint in zip(_PRIORS, _BLUE_LIKELIHOODS, joints, strict=True)
    ]
    return {
        "boxes": [{name: str(value) for name, value in box.items()} for box in boxes],
        "evidence": str(evidence),
        "claims": {"boxes.posterior": float(boxes[0]["posterior"])},
    }
