import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    """The directory of third-party reference tables, which are not part of the project."""
    directory = os.environ.get("FITSTUDY_DATA_DIR")
    if not directory:
        pytest.skip("FITSTUDY_DATA_DIR does not name the directory of reference tables")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def fault_inputs():
    """The directory of small synthetic files that are easy to misread."""
    return Path(__file__).parent / "data" / "faults"
