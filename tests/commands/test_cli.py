import subprocess
import sys

from click.testing import CliRunner

from fitstudy.cli import main

HEAVY_MODULES = {
    "matplotlib",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "snakemake",
    "yaml",
}


def test_help_lists_the_commands_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fitstudy", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & HEAVY_MODULES
    for name in ("init", "new", "fetch", "run", "diff", "predict", "archive", "verify"):
        assert f"\n  {name} " in result.stdout


def test_invalid_input_gives_a_one_line_error(tmp_path):
    (tmp_path / "run.zip").write_text("no zip")
    result = CliRunner().invoke(main, ["verify", str(tmp_path / "run.zip")])
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert "run.zip is damaged or is not a zip file" in line


def test_unknown_snakemake_option_gives_a_one_line_error():
    result = CliRunner().invoke(main, ["run", "--keep-gone"])
    assert result.exit_code == 1
    assert result.output == "Error: unrecognized arguments: --keep-gone. See `snakemake --help`.\n"
