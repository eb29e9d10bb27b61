import re
import sys
from importlib.metadata import version

import yaml

from fitstudy import __version__
from fitstudy.paths import RESOURCES, RULES
from fitstudy.pipeline import fingerprints

LIBRARIES = (
    *fingerprints.READING_LIBRARIES,
    *fingerprints.COMPUTING_LIBRARIES,
    *fingerprints.PLOTTING_LIBRARIES,
)


def test_job_depends_on_its_loaded_modules_and_their_templates(monkeypatch):
    names = ["__init__.py", "used.py", "unused.py", "templates/page.html"]
    sources = {f"{package}/{name}": "" for package in ("loaded", "other") for name in names}
    for module in ("loaded", "loaded.used", "fitstudy.report.rendering"):
        monkeypatch.setitem(sys.modules, module, sys)
    used = ["loaded/__init__.py", "loaded/used.py", "loaded/templates/page.html"]
    assert list(fingerprints.select_loaded_sources(sources)) == used
    monkeypatch.delitem(sys.modules, "fitstudy.report.rendering")
    assert list(fingerprints.select_loaded_sources(sources)) == used[:2]


def test_library_versions_are_those_of_the_installed_distributions():
    assert fingerprints.get_library_versions(LIBRARIES) == {
        name: version(name) for name in LIBRARIES
    }


def test_conda_environment_pins_what_the_lock_pins():
    environment = yaml.safe_load(RULES.with_name("environment.yaml").read_bytes())
    pins = environment["dependencies"][-1]["pip"]
    assert set(pins) <= set(re.findall(r"\S+==\S+", (RESOURCES / "requirements.lock").read_text()))
    assert {pin.split("==")[0].replace("-", "_") for pin in pins} >= set(LIBRARIES)
    (numba_version,) = fingerprints.get_library_versions(["numba"], in_conda=True).values()
    assert f"numba=={numba_version}" in pins


def test_citation_names_this_version():
    assert yaml.safe_load((RESOURCES / "CITATION.cff").read_bytes())["version"] == __version__
