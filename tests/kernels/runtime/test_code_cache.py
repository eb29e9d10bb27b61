import os

import pytest

from fitstudy_kernels.runtime import code_cache
from fitstudy_kernels.runtime.jit import jit_entry_point


def add_one(value):
    return value + 1


def call_new_kernel(value):
    """Compile or load `add_one` as a new process would, and return whether it was loaded."""
    kernel = jit_entry_point(add_one)
    assert kernel(value) == value + 1
    return bool(kernel.entry_dispatcher.stats.cache_hits)


@pytest.fixture
def cache_directory(monkeypatch, tmp_path):
    monkeypatch.setattr(code_cache, "_get_target_directory", lambda target: tmp_path / "cache")
    return tmp_path / "cache"


def test_each_signature_is_compiled_once(cache_directory):
    assert list(map(call_new_kernel, [1, 1.5, 2, 2.5])) == [False, False, True, True]
    assert [path.suffix for path in cache_directory.iterdir()] == [".nbc", ".nbc"]


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda content: b"", id="empty"),
        pytest.param(lambda content: content[: len(content) // 2], id="truncated"),
        pytest.param(lambda content: content[::-1], id="garbage"),
        pytest.param(lambda content: content.replace(b"\x7fELF", b"\x7fELG"), id="machine code"),
    ],
)
def test_damaged_entry_is_recompiled_and_repaired(cache_directory, damage):
    call_new_kernel(1)
    [path] = cache_directory.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [call_new_kernel(1), call_new_kernel(1)] == [False, True]


def test_entry_of_other_signature_is_rejected(cache_directory):
    call_new_kernel(1)
    [integer_path] = cache_directory.iterdir()
    call_new_kernel(1.5)
    [float_path] = set(cache_directory.iterdir()) - {integer_path}
    integer_path.copy(float_path)
    assert not call_new_kernel(1.5)


def test_failed_write_leaves_no_temporary_file(cache_directory):
    call_new_kernel(1)
    [path] = cache_directory.iterdir()
    path.unlink()
    path.mkdir()
    assert not call_new_kernel(1)
    assert list(cache_directory.iterdir()) == [path]


def test_closures_do_not_share_entries(cache_directory):
    def make_kernel(offset):
        return jit_entry_point(lambda value: value + offset)

    assert [make_kernel(offset)(1) for offset in (1, 2)] == [2, 3]


def test_kernels_run_without_any_writable_directory(run_script, tmp_path):
    (tmp_path / ".cache").touch()  # Unlike permissions, a file in the way also stops root.
    source = "from fitstudy_kernels.elementary import exp; print(exp(0.0))"
    assert run_script(source, HOME=os.devnull, XDG_CACHE_HOME="", NUMBA_CACHE_DIR="") == "1.0"
    assert {path.name for path in tmp_path.iterdir()} == {".cache", "script.py"}
