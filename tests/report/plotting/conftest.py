import pytest

from fitstudy.report.plotting.figure import use_style


@pytest.fixture(autouse=True)
def report_style():
    with use_style():
        yield
