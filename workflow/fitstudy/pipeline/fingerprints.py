"""Fingerprints of the source files and libraries that a job used.

A job records the modules that it imported, as a compiler records the headers that it included.
No dependency list is maintained by hand, and an edit to one model kind refits no other.
"""

import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

lazy import yaml

import fitstudy_kernels
from fitstudy.parallel import worker_module_names
from fitstudy.paths import PACKAGE, RULES, list_files
from fitstudy.pipeline.hashing import get_file_digest

PACKAGE_DIRECTORIES = {
    "fitstudy": PACKAGE,
    "fitstudy_kernels": Path(fitstudy_kernels.__file__).parent,
}
# These decide when a stage runs, not what it writes.
UNTRACKED_PREFIXES = ("fitstudy/pipeline/", "fitstudy/rules/", "fitstudy/resources/")
TEMPLATE_SUFFIXES = (".html", ".css")
CONDA_ENVIRONMENT = RULES.with_name("environment.yaml")

READING_LIBRARIES = ("chardet", "liac_arff", "numpy", "pyarrow", "pyreadstat", "python_calamine")
COMPUTING_LIBRARIES = ("llvmlite", "numba", "numpy", "scipy")
PLOTTING_LIBRARIES = (
    "contourpy",
    "jinja2",
    "latex2mathml",
    "markupsafe",
    "matplotlib",
    "numpy",
    "pyarrow",
)


@cache
def get_source_digest(name: str) -> str | None:
    """Return the digest of a source file, such as `fitstudy/errors.py`, as first read."""
    package, _, relative_path = name.partition("/")
    directory = PACKAGE_DIRECTORIES.get(package)
    return get_file_digest(directory / relative_path, use_cache=False) if directory else None


def list_source_files() -> dict[str, Path]:
    """Return the files of both packages, by names such as `fitstudy/errors.py`."""
    return {
        f"{package}/{path.relative_to(directory).as_posix()}": path
        for package, directory in PACKAGE_DIRECTORIES.items()
        for path in list_files(directory)
    }


def compute_source_digests() -> dict[str, str | None]:
    """Return the digest of every source file that can affect a result."""
    names = (name for name in list_source_files() if not name.startswith(UNTRACKED_PREFIXES))
    return {name: get_source_digest(name) for name in names}


def select_loaded_sources(digests: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return the items of `digests` that this process used.

    These are the modules that it or its workers imported, and the data files of their packages.
    Templates count only if the module that renders them was imported.
    """
    module_names = sys.modules.keys() | worker_module_names
    return {
        name: digest
        for name, digest in digests.items()
        if _get_module_name(name, digests) in module_names
        and ("fitstudy.report.rendering" in module_names or not name.endswith(TEMPLATE_SUFFIXES))
    }


def get_library_versions(names: Iterable[str], *, in_conda: bool = False) -> dict[str, str | None]:
    """Return the installed version of each library, or with `in_conda` the pinned one."""
    versions = _read_pinned_versions() if in_conda else _read_installed_versions()
    return {name: versions.get(name) for name in names}


def _get_module_name(name: str, sources: Mapping[str, object]) -> str:
    path = Path(name)
    if path.suffix != ".py":
        path = next(parent for parent in path.parents if f"{parent}/__init__.py" in sources)
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


@cache
def _read_installed_versions() -> dict[str, str]:
    """Parse the names of the .dist-info directories; importlib.metadata would open every one."""
    versions = {}
    for directory in filter(os.path.isdir, reversed(sys.path)):
        for entry in Path(directory).glob("*.dist-info"):
            name, _, version = entry.stem.partition("-")
            versions[name.lower()] = version
    return versions


@cache
def _read_pinned_versions() -> dict[str, str]:
    pins = yaml.safe_load(CONDA_ENVIRONMENT.read_bytes())["dependencies"][-1]["pip"]
    return {name.replace("-", "_"): version for name, version in (pin.split("==") for pin in pins)}
