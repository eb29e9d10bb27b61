from fitstudy.evaluation.results import Sweep
from fitstudy.report.study.validation_curves import list_validation_curves


def test_curves_pass_through_selected_candidate():
    candidates = {
        f"{degree} {l2}": {"degree": degree, "l2": l2} for degree in (2, 1) for l2 in (0.1, 1.0)
    }
    tuning_result = {"label": "2 0.1", "metric": "rmse", "boundary_options": []}
    sweep = Sweep(tuning_result=tuning_result, candidates=candidates)
    degree_curve, penalty_curve = list_validation_curves(sweep)
    assert list(degree_curve.values) == ["1 0.1", "2 0.1"]
    assert list(penalty_curve.values) == ["2 0.1", "2 1.0"]
