"""The choice of the output file. tests/end_to_end/test_archives.py covers the contents."""

import shutil
import zipfile
from pathlib import Path

import pytest

from fitstudy.archive.writer import write_archive
from fitstudy.errors import StudyError

OUTPUT_PATH = Path("run.zip")


@pytest.fixture(autouse=True)
def earlier_archive(released_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(released_directory / "archive.zip", OUTPUT_PATH)


@pytest.mark.parametrize("mode", ["a", "w"], ids=["extended archive", "other zip"])
def test_zip_with_user_file_is_not_replaced(mode):
    with zipfile.ZipFile(OUTPUT_PATH, mode) as archive:
        archive.writestr("notes.txt", "mine")
    with pytest.raises(StudyError, match="Choose another name"):
        write_archive(OUTPUT_PATH)
    assert zipfile.Path(OUTPUT_PATH, "notes.txt").read_text() == "mine"


def test_other_file_and_dangling_link_are_not_replaced():
    Path("table.csv").write_text("x,y\n")
    Path("link.zip").symlink_to("unmounted/run.zip")
    for name in ("table.csv", "link.zip"):
        with pytest.raises(StudyError, match="Choose another name"):
            write_archive(Path(name))


def test_failure_keeps_earlier_archive(released_directory):
    with pytest.raises(StudyError, match="There is no studies/"):
        write_archive(OUTPUT_PATH)
    assert OUTPUT_PATH.read_bytes() == (released_directory / "archive.zip").read_bytes()
    assert list(Path().iterdir()) == [OUTPUT_PATH]
