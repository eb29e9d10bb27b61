import json

from fitstudy.errors import StudyWarning
from fitstudy.evaluation.serialization import save_record
from fitstudy.report.study.summary import build_summary, load_summary
from fitstudy.report.study.terminal import format_study_summary

LOAD_WARNING = StudyWarning("missing_value_code", "-999 in '<a>\x1b[2J' may be a code.")


def test_summary_file_has_selection_scores_and_every_warning(build_view_model, tmp_path):
    summary = build_summary(build_view_model(load_warnings=(LOAD_WARNING,)))
    save_record(tmp_path / "summary.json", summary)
    content = json.loads((tmp_path / "summary.json").read_text())
    assert (content["selected_model"], content["metric"]) == ("curved", "accuracy")
    assert content["selected_options"] == {"degree": 1}
    assert (content["positive_class"], content["decision_threshold"]) == ("=1+1", 0.3)
    assert content["scores"]["test"]["calibration_slope"]["value"] == 0.75
    assert content["warnings"][0] == LOAD_WARNING._asdict()
    codes = [warning["code"] for warning in content["warnings"][1:]]
    assert codes == ["target_leakage", "fit_failed", "fit_warning", "candidate_not_converged"]
    assert load_summary(tmp_path / "summary.json") == summary


def test_terminal_has_ranking_conclusions_and_warnings(build_view_model):
    text = format_study_summary(build_summary(build_view_model(load_warnings=(LOAD_WARNING,))))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[0] == "model accuracy, cross-validation accuracy, test rows"
    assert "margin 70.0% (60.0% to 80.0%) 70.0% (60.0% to 80.0%)" in lines
    assert "broken failed failed" in lines
    for expected in ("'curved' (logistic", "the runner-up, 'margin'", "permuting '攻擊'", "'<a>"):
        assert expected in " ".join(lines)
    assert text.count("\nWarning: ") == 5
    assert "\x1b" not in text
