"""Imports point one way, as docs/architecture.md lists the packages."""

import ast
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "workflow/fitstudy"
LAYERS = [  # lowest first
    ("__version__", "errors", "atomic_io", "paths", "places", "dataset"),
    ("statistics", "parallel", "progress", "progress_display"),
    ("features",),
    ("models",),
    ("estimators",),
    ("metrics",),
    ("study", "external"),
    ("tables",),
    ("model_selection",),
    ("evaluation",),
    ("report",),
    ("lessons", "prediction"),
    ("stages", "pipeline"),
    ("archive",),
    ("diff",),
    ("study_generator",),
    ("api",),
    ("commands",),
    ("cli", "__main__", "__init__"),
]
LAYER_INDICES = {name: index for index, names in enumerate(LAYERS) for name in names}
CORE_PACKAGES = ("statistics", "features", "models", "metrics", "model_selection", "evaluation")


def list_imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_package_imports_a_higher_layer():
    upward_imports = [
        (path.name, name)
        for path in PACKAGE.rglob("*.py")
        for name in list_imports(path)
        if name.startswith("fitstudy.")
        and LAYER_INDICES[name.split(".")[1]]
        > LAYER_INDICES[path.relative_to(PACKAGE).with_suffix("").parts[0]]
    ]
    assert upward_imports == []


@pytest.mark.parametrize(
    ("directory", "forbidden"),
    [
        (ROOT / "kernels", ("fitstudy.", "pandas", "pyarrow", "scipy")),
        (PACKAGE / "report", ("fitstudy_kernels", "fitstudy.models.fitting", "numba")),
        *((PACKAGE / name, ("sklearn",)) for name in ("stages", "lessons")),
        *((PACKAGE / name, ("sklearn", "fitstudy.paths")) for name in CORE_PACKAGES),
    ],
)
def test_package_avoids_forbidden_imports(directory, forbidden):
    imported = {name for path in directory.rglob("*.py") for name in list_imports(path)}
    assert imported
    assert [name for name in imported if name.startswith(forbidden)] == []


def test_class_names_are_unique():
    names = Counter(
        node.name
        for directory in (PACKAGE, ROOT / "kernels")
        for path in directory.rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
