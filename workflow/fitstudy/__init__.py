"""Reproducible studies of classical models. docs/python.md describes the Python interface."""

# Every command and job imports this module, so it loads nothing until a name is used.
lazy from fitstudy.api.loading import load_study_result
lazy from fitstudy.api.result import StudyResult
lazy from fitstudy.api.running import run_study
lazy from fitstudy.errors import StudyError

__all__ = ["StudyError", "StudyResult", "__version__", "load_study_result", "run_study"]
__version__ = "0.1.0"
