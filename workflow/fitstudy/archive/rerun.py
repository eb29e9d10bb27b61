"""Running the workflow in a temporary work directory."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fitstudy.errors import StudyError


def run_workflow(
    work_directory: Path, arguments: Sequence[str] = (), cache_directory: Path | None = None
) -> None:
    """Run the installed `fitstudy run` with `arguments`, locally and without output.

    If `cache_directory` is given, it receives all caches and temporary files, except that
    `NUMBA_CACHE_DIR` is respected. Raises StudyError with the run's messages if the run fails.
    """
    environment = dict(os.environ)
    environment.pop("SNAKEMAKE_PROFILE", None)
    if cache_directory:
        environment.setdefault("NUMBA_CACHE_DIR", str(cache_directory / "cache"))
        environment |= {
            "XDG_CACHE_HOME": str(cache_directory / "cache"),
            "MPLCONFIGDIR": str(cache_directory / "cache"),
            "TMPDIR": str(cache_directory),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
    process = subprocess.run(
        [sys.executable, "-P", "-m", "fitstudy", "run", *arguments],
        cwd=work_directory,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if process.returncode:
        raise StudyError(process.stderr.strip())
