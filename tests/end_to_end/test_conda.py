"""Jobs under `--software-deployment-method conda`. This needs conda and a package index."""

import shutil

import pytest

from fitstudy.pipeline.fingerprints import PACKAGE_DIRECTORIES

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("conda"), reason="conda is not on PATH"),
]


def test_conda_jobs_ignore_the_libraries_installed_beside_fitstudy(
    workspace, reference_workspace, tmp_path
):
    # As after `pip install .`: both packages are in a directory that holds other libraries too.
    site_packages = tmp_path / "site-packages"
    for name, directory in PACKAGE_DIRECTORIES.items():
        shutil.copytree(directory, site_packages / name)
    for library in ("numba", "matplotlib"):  # jobs import these, and Snakemake does not
        (site_packages / f"{library}.py").write_text("raise RuntimeError('library of the host')")
    workspace.environment["PYTHONPATH"] = str(site_packages)

    options = ["--sdm", "conda", "--conda-prefix", tmp_path / "environments"]
    for target in ("results/line/table.npy", "reports/classes/index.html"):
        (workspace / target).unlink()
        workspace.run_snakemake(*options, "--rerun-triggers", "mtime", target=target)
        assert (workspace / target).read_bytes() == (reference_workspace / target).read_bytes()
    assert '"in_conda": true' in (workspace / "results/classes/receipts/report.json").read_text()
    assert "classes/report" not in workspace.list_pending_jobs("--rerun-triggers", "mtime")
