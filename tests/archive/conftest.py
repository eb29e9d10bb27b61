import zipfile
from pathlib import Path

import pytest

RELEASED_DIRECTORY = Path(__file__).parents[1] / "data/released/0.1.0"


@pytest.fixture(scope="session")
def released_directory():
    """An archive of release 0.1.0, with new rows and the predictions of that release."""
    return RELEASED_DIRECTORY


@pytest.fixture
def unpacked_release(tmp_path, monkeypatch):
    """Change to a directory that holds the unpacked archive of release 0.1.0."""
    with zipfile.ZipFile(RELEASED_DIRECTORY / "archive.zip") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path
