"""A study file can name an installed estimator class, and nothing else."""

import subprocess
import sys
from pathlib import Path

import pytest

from fitstudy.errors import StudyError
from fitstudy.external.importing import find_distribution_name
from fitstudy.study.loader import load_study

# Importing it leaves a marker file beside it.
MODULE_SOURCE = """\
import pathlib
pathlib.Path(__file__).with_suffix(".imported").touch()
from sklearn.dummy import DummyClassifier as Model
"""


@pytest.fixture
def load_estimator(write_study):
    find_distribution_name.cache_clear()
    path = write_study("")

    def load_name(name):
        models = f"models:\n  m:\n    kind: sklearn\n    estimator: {name}\n"
        path.write_text(f"data: {{path: table.csv}}\ntarget: y\n{models}")
        return load_study(path)

    return load_name


def install_module(directory, name, requirement):
    """Write the module `name` and, unless `requirement` is None, the metadata of its wheel."""
    directory.mkdir(exist_ok=True)
    (directory / f"{name}.py").write_text(MODULE_SOURCE)
    if requirement is not None:
        metadata = directory / f"{name}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "RECORD").write_text(f"{name}.py,,\n")
        (metadata / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\nRequires-Dist: {requirement}\n"
        )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("os.system", "os is not an installed library that builds on scikit-learn"),
        ("builtins.print", "not an installed library"),
        ("collections.OrderedDict", "not an installed library"),
        ("numpy.ndarray", "not an installed library"),
        ("sklearn.base.clone", "not the class of a scikit-learn classifier or regressor"),
        ("sklearn.utils.Bunch", "not the class of"),
        ("sklearn.preprocessing.StandardScaler", "not the class of"),
        ("sklearn.svm", "not the class of"),
        ("sklearn.cluster.KMeans", "is no classifier or regressor"),
        ("sklearn.pipeline.Pipeline", "cannot be constructed"),
        ("sklearn.svm.SCV", "has no class 'SCV'. Did you mean"),
        ("sklearn.svn.SVC", "sklearn.svn cannot be imported"),
        ("sklearn.svm.SVC.fit", "cannot be imported"),
        ("absent_library.Model", "absent_library is not installed"),
        ("sklearn.__main__.Model", "expected the public name"),
        ("sklearn.__main__", "expected the public name"),
        ("sklearn.conftest.Model", "expected the public name"),
        ("sklearn.tests.test_base.MyEstimator", "expected the public name"),
        ("SVC", "expected the public name"),
        ("sklearn.svm:SVC", "expected the public name"),
        ("sklearn.svm.SVC()", "expected the public name"),
        ("{class: SVC}", "expected a classifier or regressor"),
    ],
)
def test_other_names_are_refused_with_location(load_estimator, name, message):
    with pytest.raises(
        StudyError, match=r"^studies/example.yaml, line 6: models.m.estimator: "
    ) as error:
        load_estimator(name)
    assert message in str(error.value)
    assert len(str(error.value).splitlines()) == 1


@pytest.mark.parametrize("requirement", [None, "numpy", "scikit-learn; extra == 'tests'"])
def test_unrelated_module_is_not_imported(load_estimator, tmp_path, monkeypatch, requirement):
    install_module(tmp_path / "site", "unrelated", requirement)
    monkeypatch.syspath_prepend(tmp_path / "site")
    with pytest.raises(StudyError, match="not an installed library"):
        load_estimator("unrelated.Model")
    assert not list(tmp_path.rglob("*.imported"))


def test_module_of_work_directory_is_not_imported(load_estimator, monkeypatch):
    install_module(Path.cwd(), "local_model", "scikit-learn")
    monkeypatch.syspath_prepend(Path.cwd())  # as Snakemake does
    with pytest.raises(StudyError, match="not an installed library"):
        load_estimator("local_model.Model")
    assert not list(Path.cwd().glob("*.imported"))


def test_library_that_builds_on_scikit_learn_is_accepted(load_estimator, tmp_path, monkeypatch):
    install_module(tmp_path / "site", "extension", "scikit_learn>=1.0")
    monkeypatch.syspath_prepend(tmp_path / "site")
    [candidate] = load_estimator("extension.Model").models["m"]
    del sys.modules["extension"]
    assert candidate.hyperparameters.libraries == ("extension", "pandas", "scikit_learn")


def test_other_studies_import_nothing_of_outside_models(write_study):
    path = write_study("target: y\nmodels: {m: {kind: linear}}")
    script = (
        "import pathlib, sys; from fitstudy.study.loader import load_study; "
        f"load_study(pathlib.Path({str(path)!r})); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "fitstudy.models.linear" in modules
    assert [name for name in modules if name.startswith(("fitstudy.external", "sklearn"))] == []
