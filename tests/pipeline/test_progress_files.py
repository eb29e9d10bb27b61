from fitstudy.pipeline.progress_files import DIRECTORY_VARIABLE, publish_progress, read_progress
from fitstudy.progress import track_steps


def test_counts_are_visible_while_the_job_runs(tmp_path, monkeypatch):
    monkeypatch.setenv(DIRECTORY_VARIABLE, str(tmp_path))
    with publish_progress("étude/resample-0"):
        assert read_progress(tmp_path) == {}
        counts = [read_progress(tmp_path)["étude/resample-0"] for _ in track_steps("abc")]
    assert counts == [(0, 3), (1, 3), (2, 3)]
    assert list(tmp_path.iterdir()) == []


def test_job_runs_without_the_directory(tmp_path, monkeypatch):
    monkeypatch.setenv(DIRECTORY_VARIABLE, str(tmp_path / "removed"))
    with publish_progress("a/fit"):
        assert list(track_steps("abc")) == ["a", "b", "c"]
