"""The checks around a rerun. tests/end_to_end/test_archives.py has real reruns."""

import hashlib
import json
import shutil
import zipfile

import pytest
from click.testing import CliRunner

from fitstudy import __version__
from fitstudy.archive import verification
from fitstudy.cli import main
from fitstudy.errors import StudyError
from fitstudy.pipeline.fingerprints import list_source_files
from fitstudy.pipeline.hashing import format_checksums

CURRENT_SOFTWARE = {
    "fitstudy-archive.json": json.dumps({"format": 1, "fitstudy": __version__}).encode(),
    "libraries.txt": b"",
    **{f"code/{name}": path.read_bytes() for name, path in list_source_files().items()},
}


@pytest.fixture
def archive_path(released_directory, tmp_path, monkeypatch):
    monkeypatch.delattr(verification, "run_workflow")  # a test that expects a rerun mocks it
    return shutil.copyfile(released_directory / "archive.zip", tmp_path / "run.zip")


@pytest.fixture
def mock_rerun(archive_path, released_directory, monkeypatch):
    """Replace the rerun by one that writes the archived results, with `changes` applied."""

    def install_mock(changes, error=None):
        def run_workflow(work_directory, cache_directory):
            with zipfile.ZipFile(released_directory / "archive.zip") as archive:
                archive.extractall(work_directory)
            for name, content in changes.items():
                (work_directory / name).write_bytes(content)
            if error:
                raise StudyError(error)

        monkeypatch.setattr(verification, "run_workflow", run_workflow, raising=False)

    return install_mock


def update_archive(path, changes, update_checksums=True, compression=zipfile.ZIP_STORED):
    """Replace, add or (for None) remove members."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    members = {name: content for name, content in members.items() if content is not None}
    if update_checksums:
        del members["SHA256SUMS"]
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
        members["SHA256SUMS"] = format_checksums(digests)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def run_verify(path, *options):
    return CliRunner().invoke(main, ["verify", str(path), *options], catch_exceptions=False)


def test_verify_names_changed_missing_and_added_files(archive_path):
    changes = {"data/t.csv": b"x,y\n", "reports/all": None, "extra.py": b""}
    update_archive(archive_path, changes, update_checksums=False)
    result = run_verify(archive_path)
    summary, *files = result.stderr.splitlines()
    assert result.exit_code == 1
    assert "is damaged" in summary
    assert files == ["  data/t.csv: differs", "  extra.py: not listed", "  reports/all: missing"]


def test_verify_names_member_with_flipped_bit(archive_path):
    with zipfile.ZipFile(archive_path) as archive:
        offset = archive.getinfo("requirements.lock").header_offset + 1000
    content = bytearray(archive_path.read_bytes())
    content[offset] ^= 1
    archive_path.write_bytes(content)
    assert "requirements.lock: differs" in run_verify(archive_path).stderr


def test_verify_reports_truncated_archive_as_damaged(archive_path):
    archive_path.write_bytes(archive_path.read_bytes()[:-1000])
    result = run_verify(archive_path)
    assert result.exit_code == 1
    assert "is damaged" in result.stderr


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data/../../escaped.csv": b""}, "points outside the archive"),
        ({"fitstudy-archive.json": b'{"format": 2}'}, "gives format 2"),
        ({"fitstudy-archive.json": None}, "not a fitstudy archive"),
        (
            {"studies/one.yaml": b"{data: {path: ../t.csv}, target: y, models: {m: {kind: lda}}}"},
            "not in the archive's data/",
        ),
    ],
)
def test_verify_refuses_invalid_archive_before_rerun(archive_path, changes, message):
    update_archive(archive_path, changes)
    result = run_verify(archive_path)
    assert result.exit_code == 1
    assert message in result.stderr


def test_verify_refuses_unbounded_compression_method(archive_path):
    update_archive(archive_path, {}, compression=zipfile.ZIP_BZIP2)
    assert "is not compressed with Deflate" in run_verify(archive_path).stderr


def test_verify_refuses_declared_size_above_limit(archive_path):
    with zipfile.ZipFile(archive_path, "a") as archive:
        archive.writestr("data/large.csv", b"")
        archive.getinfo("data/large.csv").file_size = 25 * 10**9
    assert "expands to 25 GB, and the limit is 20 GB" in run_verify(archive_path).stderr
    assert "is damaged" in run_verify(archive_path, "--max-gigabytes", "30").stderr


def test_verify_accepts_other_version_that_reproduces(archive_path, mock_rerun):
    mock_rerun({"reports/numbers/added_later.csv": b""})
    result = run_verify(archive_path)
    assert result.exit_code == 0
    assert "results were reproduced. It was made by another version" in result.stdout


@pytest.mark.parametrize(
    ("software", "exit_code", "message"),
    [
        ({}, 3, "is intact, but was made by another version (fitstudy 0.1.0"),
        (CURRENT_SOFTWARE | {"libraries.txt": b"numpy==1.0\n"}, 3, "(numpy 1.0, installed: "),
        (CURRENT_SOFTWARE, 1, "although the same code and libraries made it"),
    ],
    ids=["other code", "other library", "same software"],
)
def test_exit_status_for_different_result(archive_path, mock_rerun, software, exit_code, message):
    update_archive(archive_path, software)
    mock_rerun({"reports/numbers/metrics.csv": b"changed"})
    result = run_verify(archive_path)
    assert result.exit_code == exit_code
    assert message in result.output
    assert "Not reproduced:\n  reports/numbers/metrics.csv: differs\n" in result.output


def test_failed_rerun_of_other_version_is_not_damage(archive_path, mock_rerun):
    mock_rerun({}, error="data/t.csv, line 2: ambiguous header.")
    result = run_verify(archive_path)
    assert result.exit_code == 3
    assert "The rerun failed:\ndata/t.csv, line 2: ambiguous header." in result.stdout


OUTSIDE_STUDY = {
    "studies/outside.yaml": b"data: {path: data/a.csv}\ntarget: y\nmodels:\n"
    b"  m: {<<: {estimator: sklearn.svm.SVC}, kind: [sklearn]}\n",
    "reports/outside/metrics.csv": b"archived",
}


@pytest.mark.parametrize(
    ("changes", "exit_code", "message"),
    [
        ({"reports/index.html": b"without it"}, 4, "results of the other studies were reproduced"),
        ({"reports/numbers/metrics.csv": b"changed"}, 1, "reports/numbers/metrics.csv: differs"),
    ],
)
def test_outside_estimator_is_skipped_without_import(
    archive_path, mock_rerun, monkeypatch, changes, exit_code, message
):
    monkeypatch.delattr("fitstudy.external.adapter.import_estimator_class")
    update_archive(archive_path, CURRENT_SOFTWARE | OUTSIDE_STUDY)
    mock_rerun(changes)
    result = run_verify(archive_path)
    assert result.exit_code == exit_code
    assert message in result.output
    assert "the studies outside, and" in result.output


@pytest.mark.parametrize(
    ("changes", "exit_code"), [({}, 3), ({"reports/numbers/metrics.csv": b"changed"}, 1)]
)
def test_difference_of_outside_estimator_is_no_failure(
    archive_path, mock_rerun, changes, exit_code
):
    update_archive(archive_path, CURRENT_SOFTWARE | OUTSIDE_STUDY)
    mock_rerun(changes)
    result = CliRunner().invoke(main, ["verify", "--run-estimators", str(archive_path)])
    assert result.exit_code == exit_code
    assert f"reports/{'numbers' if changes else 'outside'}/metrics.csv" in result.output
