"""Wheels and archives must work without the checkout. The last test needs a package index."""

import os
import re
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from fitstudy.archive.writer import PACKAGE_RESOURCES
from fitstudy.commands.init import EXAMPLE_FILES

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[2]
# Runs a command with the checkout hidden, and with the first argument mounted read-only.
ISOLATION_SCRIPT = f"""
    mount -t tmpfs none '{REPOSITORY}' && mount --bind -o ro "$1" "$1" && shift && exec "$@"
"""


def build_isolation_prefix(read_only_directory):
    return ["unshare", "--mount", "sh", "-c", ISOLATION_SCRIPT, "-", read_only_directory]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, which must therefore be complete too."""
    output_directory = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", output_directory]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    return build_wheel(next(output_directory.glob("*.tar.gz")), output_directory)


def build_wheel(source, output_directory):
    options = [
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-cache-dir",
        "-w",
        output_directory,
    ]
    subprocess.run([sys.executable, "-m", "pip", "wheel", *options, source], check=True)
    return next(output_directory.glob("*.whl"))


def assert_wheel_is_complete(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    packages = {name.split("/")[0] for name in names if ".dist-info" not in name}
    assert packages == {"fitstudy", "fitstudy_kernels"}
    resources = {name: zipfile.ZipFile(wheel).read(name) for name in names if "/resources/" in name}
    assert resources == {
        f"fitstudy/resources/{name}": (REPOSITORY / name).read_bytes()
        for name in (*EXAMPLE_FILES, *PACKAGE_RESOURCES)
    }
    assert "fitstudy/py.typed" in names
    assert names >= {"fitstudy/rules/main.smk", "fitstudy/report/templates/base.html"}


def test_wheel_from_sdist_is_complete(wheel):
    assert_wheel_is_complete(wheel)


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="needs a git checkout")
def test_wheel_from_git_zip_is_complete(tmp_path):
    source = tmp_path / "source.zip"
    command = ["git", "archive", "--format=zip", "--output", source, "HEAD"]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    members = zipfile.ZipFile(source).infolist()
    assert [item.filename for item in members if stat.S_ISLNK(item.external_attr >> 16)] == []
    assert_wheel_is_complete(build_wheel(source, tmp_path))


@pytest.mark.usefixtures("require_mount_namespace")
def test_archive_rebuilds_by_readme_and_read_only_wheel_runs(
    workspace, wheel, make_workspace, tmp_path
):
    """One test, because both need the same clean environment, which takes a minute to install."""
    workspace.run_fitstudy("archive", "run.zip")
    unpacked = tmp_path / "unpacked"
    zipfile.ZipFile(workspace / "run.zip").extractall(unpacked)
    archived_checksums = (unpacked / "reports/all").read_bytes()
    steps = "".join(re.findall(r"```sh\n(.*?)```", (unpacked / "README.md").read_text(), re.DOTALL))
    base_python = {"PATH": f"{Path(sys.base_prefix, 'bin')}{os.pathsep}{os.environ['PATH']}"}
    rebuild = [*build_isolation_prefix(wheel.parent), "sh", "-ec", steps]
    subprocess.run(rebuild, cwd=unpacked, env=os.environ | base_python, check=True)
    assert (unpacked / "reports/all").read_bytes() == archived_checksums

    user = make_workspace()
    user.python = unpacked / ".venv/bin/python"
    user.run_module("pip", "install", "--no-index", wheel)
    user.prefix = build_isolation_prefix(unpacked)
    user.run_fitstudy("init", "cours d'été")
    user.path /= "cours d'été"
    assert "Water or Normal?" in user.run_fitstudy("run")
    assert (user / "reports/index.html").exists()
    predictions = user.run_fitstudy("predict", "water", "lda7", "data/pokemon.csv")
    assert len(re.findall(r"^\d+,(Water|Normal),", predictions, re.MULTILINE)) == 800
