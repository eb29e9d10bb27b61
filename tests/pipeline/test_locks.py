import subprocess
import sys
from pathlib import Path

import pytest

from fitstudy.atomic_io import write_text
from fitstudy.errors import StudyError
from fitstudy.pipeline.locks import clear_abandoned_lock

HOLD_LOCK_SCRIPT = """
from fitstudy.pipeline.locks import lock_work_directory
with lock_work_directory():
    print(flush=True)
    input()
"""


def test_snakemake_lock_is_cleared_only_once_its_owner_is_dead(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lock = Path(".snakemake/locks/0.output.lock")
    write_text(lock, "reports/all")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD_LOCK_SCRIPT], **pipes) as owner:
        owner.stdout.readline()
        with pytest.raises(StudyError, match="Another run"):
            clear_abandoned_lock()
        assert lock.exists()
        owner.kill()
    clear_abandoned_lock()
    assert not lock.exists()
