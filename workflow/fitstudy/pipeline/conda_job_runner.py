"""The entry point of a job in a conda environment, in which fitstudy is not installed.

Usage: python conda_job_runner.py FITSTUDY_DIRECTORY KERNELS_DIRECTORY ARGUMENT...

It imports these two packages by path. Putting their parent directory on `sys.path` would let the
host's site-packages shadow the libraries of the environment.
"""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path


def import_package(directory: Path) -> None:
    """Import the package in `directory` under that directory's name."""
    spec = spec_from_file_location(directory.name, directory / "__init__.py")
    assert spec and spec.loader  # noqa: PT018
    sys.modules[directory.name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[directory.name])


if __name__ == "__main__":
    for _ in range(2):
        import_package(Path(sys.argv.pop(1)))
    import_module("fitstudy.pipeline.job_runner").main(in_conda=True)
