import signal
import sys
import threading
from typing import NamedTuple

import numpy as np
import pytest

from fitstudy_kernels.runtime.c_api import yield_processor
from fitstudy_kernels.runtime.jit import jit_entry_point


class NestedResult(NamedTuple):
    values: np.ndarray
    pair: tuple[np.ndarray, float]


@jit_entry_point
def build_result(values):
    return NestedResult(values[1:], (np.zeros(2), 1.5)), values


def test_result_is_converted_without_running_bytecode():
    values, function_names = np.arange(3.0), []
    build_result(values)
    sys.setprofile(lambda frame, event, _: function_names.append(frame.f_code.co_name))
    try:
        result, same_values = build_result(values)
    finally:
        sys.setprofile(None)
    assert set(function_names) == {sys._getframe().f_code.co_name, "call_kernel"}
    assert type(result) is NestedResult
    assert same_values is values
    assert [result.values.tolist(), result.pair[0].tolist(), result.pair[1]] == [
        [1, 2],
        [0, 0],
        1.5,
    ]


def test_conversion_leaks_no_references():
    values = np.arange(3.0)
    build_result(values)
    expected = sys.getrefcount(values), sys.getrefcount(NestedResult)
    for _ in range(100):
        build_result(values)
    actual = sys.getrefcount(values), sys.getrefcount(NestedResult)
    assert actual == expected


def test_handler_may_raise_at_any_point_of_short_calls(run_forked):
    values = np.arange(3.0)
    build_result(values)

    def call_until_interrupted():
        signal.setitimer(signal.ITIMER_REAL, 1e-4)
        while True:
            build_result(values)

    def run_child():
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(2000):
            with pytest.raises(KeyboardInterrupt):
                call_until_interrupted()

    assert run_forked(run_child) == 0


@jit_entry_point
def wait_for_flag(flags):
    flags[0] = 1
    while not flags[1]:
        yield_processor()


def test_kernel_releases_gil(run_forked):
    wait_for_flag(np.ones(2))

    def run_child():
        flags = np.zeros(2)
        thread = threading.Thread(target=wait_for_flag, args=[flags])
        thread.start()
        while not flags[0]:
            thread.join(0.001)
        flags[1] = 1
        thread.join()

    assert run_forked(run_child) == 0


def test_interrupted_compilation_raises_and_interpreter_exits_cleanly(run_script):
    source = """
    import signal
    import threading

    from numba.core import event

    from fitstudy_kernels.elementary import exp, log

    was_raised = threading.Event()

    class Interrupter(event.Listener):
        def on_start(self, _):
            if not was_raised.is_set():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                was_raised.wait()  # Compilation is blocked until the caller has the exception.

        def on_end(self, _):
            pass

    signal.signal(signal.SIGINT, signal.default_int_handler)
    event.register("numba:compile", Interrupter())
    try:
        exp(0.0)
    except KeyboardInterrupt:
        was_raised.set()
        print(exp(0.0))
    was_raised.clear()
    try:
        log(1.0)
    except KeyboardInterrupt:
        was_raised.set()
        print("exiting")
    """
    assert run_script(source, NUMBA_CACHE_DIR="cache").split() == ["1.0", "exiting"]
