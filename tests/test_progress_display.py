import io
import sys

import pytest

from fitstudy.progress_display import ProgressDisplay, format_duration_estimate


class TerminalStream(io.StringIO):
    def isatty(self):
        return True


def replay_job(duration_seconds):
    """Report one fit per tenth of a second."""
    step, total_count = 0, round(10 * duration_seconds)
    with ProgressDisplay(clock=lambda: step / 10) as display:
        for step in range(total_count + 1):
            display.update_job("cp/resample-0", step, total_count)


def test_redirected_output_is_a_few_plain_lines(capsys):
    replay_job(100)
    assert capsys.readouterr().err.splitlines() == [
        "cp/resample-0: 100 of 1,000 fits, about 90 s left",
        "cp/resample-0: 200 of 1,000 fits, about 80 s left",
        "cp/resample-0: 400 of 1,000 fits, about 60 s left",
        "cp/resample-0: 800 of 1,000 fits, about 20 s left",
    ]


@pytest.mark.parametrize("stream_class", [io.StringIO, TerminalStream])
def test_short_job_prints_nothing(monkeypatch, stream_class):
    monkeypatch.setattr(sys, "stderr", stream_class())
    replay_job(0.9)
    assert sys.stderr.getvalue() == ""


def test_terminal_has_one_bar_per_job(monkeypatch):
    monkeypatch.setattr(sys, "stderr", TerminalStream())
    seconds = 0
    with ProgressDisplay(clock=lambda: seconds) as display:
        for seconds in (0, 30):
            display.update_job("a/fit", seconds, 40)
            display.update_job("b/evaluate", seconds, 300, "steps")
        display.print_line("[3/9] c/table")
    _, after_line = sys.stderr.getvalue().split("[3/9] c/table\n")
    assert "| a/fit: 30 of 40 fits, about 10 s left" in after_line
    assert "| b/evaluate: 30 of 300 steps, about 4 min left" in after_line


@pytest.mark.parametrize(("seconds", "text"), [(0.1, "1 s"), (600, "10 min"), (9000, "2.5 h")])
def test_time_left_has_one_unit(seconds, text):
    assert format_duration_estimate(seconds) == text
