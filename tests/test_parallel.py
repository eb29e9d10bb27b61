import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest

from fitstudy import parallel
from fitstudy.errors import OptionError, StudyError
from fitstudy.parallel import run_tasks


def test_results_keep_the_order_of_the_tasks():
    def return_late(index):
        time.sleep(0.02 * (index == 0))
        return index, os.getpid()

    indices, process_ids = zip(
        *run_tasks([partial(return_late, i) for i in range(6)], 2), strict=True
    )
    assert indices == tuple(range(6))
    assert os.getpid() not in process_ids


def test_first_exception_is_raised_and_the_workers_end():
    def raise_error():
        raise OptionError(("l2",), "too large")

    children = set(psutil.Process().children())
    with pytest.raises(OptionError, match="too large") as caught:
        list(run_tasks([raise_error, partial(time.sleep, 600)], 2))
    assert caught.value.key_path == ("l2",)
    assert psutil.wait_procs(set(psutil.Process().children()) - children, 30)[1] == []


def test_killed_worker_gives_a_short_error():
    with pytest.raises(StudyError, match=r"One of 2 worker processes was stopped.*fewer cores"):
        list(run_tasks([partial(signal.raise_signal, signal.SIGKILL), partial(time.sleep, 600)], 2))


def test_other_threads_run_the_tasks_themselves():
    results = []
    thread = threading.Thread(target=lambda: results.extend(run_tasks([os.getpid] * 2, 2)))
    thread.start()
    thread.join()
    assert results == [os.getpid()] * 2


def test_modules_of_workers_are_recorded(tmp_path, monkeypatch):
    (tmp_path / "worker_only.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(parallel, "worker_module_names", set())
    list(run_tasks([lambda: __import__("worker_only").__name__] * 2, 2))
    assert "worker_only" in parallel.worker_module_names - sys.modules.keys()


def test_workers_end_when_their_parent_is_killed():
    program = (
        "import time; from fitstudy.parallel import run_tasks\n"
        "list(run_tasks([lambda: print(flush=True) or time.sleep(600)] * 2, 2))"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        assert process.stdout.read(2) == b"\n\n"
        process.kill()
        assert process.communicate(timeout=30)[0] == b""  # The workers hold the pipe too.
