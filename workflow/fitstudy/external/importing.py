"""Import the estimator class that a study file names, and nothing else.

A study file is data, so it must not be able to run arbitrary code. A name is checked against the
metadata of the installed distributions before its module is imported, and the imported object is
checked before it is called.
"""

import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
lazy from importlib import metadata

lazy from packaging.requirements import Requirement
lazy from packaging.utils import canonicalize_name

from fitstudy.errors import format_suggestion

SCIKIT_LEARN = "scikit-learn"
EXAMPLE_NAME = "sklearn.ensemble.ExtraTreesClassifier"
ESTIMATOR_METHODS = ("fit", "predict", "get_params", "set_params", "__sklearn_tags__")
CLASS_NAME_PATTERN = r"[A-Za-z][A-Za-z0-9_]*(\.[A-Za-z][A-Za-z0-9_]*)+"  # no part is private
# Modules that are not part of a library's interface, and may act when they are imported.
SCRIPT_MODULE_PATTERN = re.compile(r"tests?|test_\w*|conftest|setup|cli|scripts?|examples?")
# A distribution that needs scikit-learn only in such an extra does not build on it.
DEVELOPMENT_EXTRA_PATTERN = re.compile(r"""extra == "[^"]*(test|dev|doc|bench|example|lint)""")


def check_class_name(name: str) -> None:
    """Raise ValueError unless `name` has the form `package.Class`. Nothing is imported."""
    if not re.fullmatch(CLASS_NAME_PATTERN, name) or any(
        map(SCRIPT_MODULE_PATTERN.fullmatch, name.split(".")[1:])
    ):
        raise ValueError(
            f"expected the public name of an estimator class, such as {EXAMPLE_NAME}, "
            f"got {name!r:.80}."
        )


def import_estimator_class(name: str) -> Any:
    """Return the scikit-learn-compatible class `name`, or raise ValueError with the reason."""
    check_class_name(name)
    find_distribution_name(name)
    find_distribution_name("sklearn")
    module_name, _, class_name = name.rpartition(".")
    try:
        module = import_module(module_name)
        estimator_class = getattr(module, class_name, None)
    except Exception as error:  # a library can fail in any way while it is imported
        raise ValueError(f"{module_name} cannot be imported. {describe_exception(error)}") from None
    if estimator_class is None:
        hint = format_suggestion(class_name, (each for each in dir(module) if each[0].isupper()))
        raise ValueError(f"{module_name} has no class '{class_name}'. {hint}")
    if not (isinstance(estimator_class, type) and has_estimator_methods(estimator_class)):
        raise ValueError(f"{name} is not the class of a scikit-learn classifier or regressor.")
    return estimator_class


def has_estimator_methods(candidate: Any) -> bool:
    """Return whether the class or object `candidate` has the methods of a predictor."""
    return all(hasattr(candidate, method) for method in ESTIMATOR_METHODS)


def describe_exception(error: BaseException) -> str:
    """Return the type and the first line of the message of `error`."""
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first_line:.300}".rstrip(":. ") + "."


@cache
def find_distribution_name(qualified_name: str) -> str:
    """Return the installed distribution that provides the first part of `qualified_name`.

    Raise ValueError unless it builds on scikit-learn, and an import would load its own files.
    """
    package = qualified_name.partition(".")[0]
    spec = find_spec(package)  # for a top-level name, this imports nothing
    if spec is None:
        requirement = "'fitstudy[sklearn]'" if package == "sklearn" else "it"
        raise ValueError(f"the package {package} is not installed. Install {requirement} with pip.")
    locations = spec.submodule_search_locations or [spec.origin or ""]
    directories = {Path(location).parent.resolve() for location in locations}
    if Path.cwd().resolve() not in directories:
        for distribution in metadata.distributions(path=list(map(str, directories))):
            if _is_built_on_scikit_learn(distribution) and _has_package(distribution, package):
                return canonicalize_name(distribution.name)
    raise ValueError(
        f"{package} is not an installed library that builds on scikit-learn. Name an estimator "
        f"class such as {EXAMPLE_NAME}."
    )


def _is_built_on_scikit_learn(distribution: metadata.Distribution) -> bool:
    # Parsing all requirements of all distributions would take most of a second.
    lines = (line for line in distribution.requires or () if "scikit" in line.lower())
    return distribution.name == SCIKIT_LEARN or any(
        canonicalize_name(requirement.name) == SCIKIT_LEARN
        and not DEVELOPMENT_EXTRA_PATTERN.search(str(requirement.marker))
        for requirement in map(Requirement, lines)
    )


def _has_package(distribution: metadata.Distribution, package: str) -> bool:
    return any(file.parts[0] in (package, f"{package}.py") for file in distribution.files or ())
