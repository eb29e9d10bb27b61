"""Work directories in which the real commands run."""

import os
import random
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fitstudy.paths import RESOURCES, list_files

LINE_STUDY = """\
data: {path: data/line.csv}
target: y
features: [x]
models:
  line: {kind: linear}
  curve: {kind: linear, degree: [2, 3]}
"""
CLASSES_STUDY = """\
data: {path: data/classes.csv}
target: side
features: [x, z]
models:
  shared: {kind: lda}
"""
GENERATED_DIRECTORIES = ("results", "reports", "logs", ".snakemake", ".fitstudy")
TIMEOUT_SECONDS = 600


class Workspace:
    """A work directory, with the interpreter and environment that run commands in it."""

    def __init__(self, path):
        self.path = path
        self.python = Path(sys.executable)
        self.environment = dict(os.environ)
        self.prefix = []  # a wrapper command

    def __truediv__(self, name):
        return self.path / name

    def write_file(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(text)

    def edit_file(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        self.write_file(name, text.replace(old, new, 1))

    def write_table(self, name, rows, seed=0):
        generator = random.Random(seed)
        lines = ["x,z,y,side"]
        for _ in range(rows):
            x, z, noise = (generator.random() for _ in range(3))
            side = "left" if x + z + noise < 1.5 else "right"
            lines.append(f"{x:.6f},{z:.6f},{2 * x + noise:.6f},{side}")
        self.write_file(name, "\n".join(lines) + "\n")

    def start_module(self, module, *arguments):
        """Start `python -m module` in its own process group, as a terminal does."""
        return subprocess.Popen(
            [*self.prefix, self.python, "-m", module, *arguments],
            cwd=self.path,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )

    def run_module(self, module, *arguments, expect_failure=False):
        process = self.start_module(module, *arguments)
        output, _ = process.communicate()
        assert (process.returncode != 0) == expect_failure, output
        return output

    def run_fitstudy(self, *arguments, **options):
        return self.run_module("fitstudy", *arguments, **options)

    def run_snakemake(self, *options, target="reports/all"):
        """Return the names of the jobs that ran, such as `line/fit`."""
        output = self.run_module("snakemake", "-c2", target, *options)
        return set(re.findall(r"log: logs/(\S+/\S+)\.log", output))

    def list_pending_jobs(self, *options):
        """Return the names of the jobs that plain Snakemake would run."""
        return self.run_snakemake("--dry-run", *options)

    def read_files(self, *directories):
        return {
            path.relative_to(self.path).as_posix(): path.read_bytes()
            for directory in directories or ("results", "reports")
            for path in list_files(self / directory)
        }

    def list_differences(self, other):
        """Return the results and reports that differ from those of the workspace `other`."""
        return sorted({name for name, _ in self.read_files().items() ^ other.read_files().items()})

    def copy_to(self, path, with_results=True):
        ignore = None if with_results else shutil.ignore_patterns(*GENERATED_DIRECTORIES)
        return Workspace(shutil.copytree(self.path, path, ignore=ignore))


@pytest.fixture(scope="session")
def make_workspace(tmp_path_factory):
    def create_workspace():
        workspace = Workspace(tmp_path_factory.mktemp("work") / "mes études; à jour")
        for name in ("Snakefile", "profiles/default/config.yaml"):
            workspace.write_file(name, (RESOURCES / name).read_text())
        return workspace

    return create_workspace


@pytest.fixture(scope="session")
def reference_workspace(make_workspace):
    """Two tiny studies after one run. Tests read it, and modify only copies."""
    workspace = make_workspace()
    for name, study in (("line", LINE_STUDY), ("classes", CLASSES_STUDY)):
        workspace.write_file(f"studies/{name}.yaml", study)
        workspace.write_table(f"data/{name}.csv", rows=40)
    workspace.run_snakemake()
    return workspace


@pytest.fixture
def workspace(reference_workspace, tmp_path):
    return reference_workspace.copy_to(tmp_path / "copie à part")


@pytest.fixture
def unbuilt_workspace(reference_workspace, tmp_path):
    return reference_workspace.copy_to(tmp_path / "à faire", with_results=False)


@pytest.fixture(scope="session")
def require_mount_namespace():
    if subprocess.run("unshare --mount true", shell=True, capture_output=True).returncode:
        pytest.skip("needs root, to mount a file system in a private namespace")


@pytest.fixture(scope="session")
def wait_until():
    def poll_condition(condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return poll_condition
