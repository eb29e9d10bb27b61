import os
from pathlib import Path

import pytest

import fitstudy_kernels
from fitstudy_kernels.runtime import cache
from fitstudy_kernels.runtime.cache import (
    compute_source_digest,
    get_cache_directory,
    list_source_files,
)


@pytest.fixture(autouse=True)
def isolate_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)


def test_source_files_include_subpackages():
    assert Path(fitstudy_kernels.__file__).parent / "simd/vectors.py" in list_source_files()


def test_digest_changes_with_any_source_file(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "_PACKAGE_DIRECTORY", tmp_path)
    (tmp_path / "subpackage").mkdir()
    digests = set()
    for source in ("x = 1", "x = 2"):
        (tmp_path / "subpackage/module.py").write_text(source)
        digests.add(compute_source_digest.__wrapped__())
    assert len(digests) == 2


def test_directory_is_under_home_by_default(tmp_path):
    assert get_cache_directory().is_relative_to(tmp_path / "home")


def test_numba_cache_dir_takes_precedence(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "configured")
    assert get_cache_directory().parent == tmp_path / "configured"


@pytest.mark.parametrize("home", [os.devnull, "relative"])
def test_unusable_home_falls_back_to_working_directory(monkeypatch, tmp_path, home):
    monkeypatch.setenv("HOME", home)
    assert get_cache_directory().parent == tmp_path / ".cache/fitstudy"


def test_directory_stays_under_home_if_nothing_is_writable(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert get_cache_directory().is_relative_to(tmp_path / "home")
