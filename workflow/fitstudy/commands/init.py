"""The `init` command."""

import shlex
from pathlib import Path

import click

from fitstudy.paths import RESOURCES
lazy from fitstudy.atomic_io import open_atomic
lazy from fitstudy.study.json_schema import write_schema_file

# Relative to RESOURCES. pyproject.toml includes each in the wheel.
EXAMPLE_FILES = (
    "Snakefile",
    "data/README.md",
    "data/cp.csv",
    "data/evolutions_simulated.csv",
    "data/pokemon.csv",
    "data/simulate_evolutions.py",
    "profiles/default/config.yaml",
    "profiles/slurm/config.yaml",
    "studies/cp.yaml",
    "studies/species.yaml",
    "studies/species_simulated.yaml",
    "studies/water.yaml",
)


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(directory: Path) -> None:
    """Copy the bundled studies, their data and a Snakefile to DIR.

    An existing file is never replaced.
    """
    for name in EXAMPLE_FILES:
        output_path = directory / name
        if output_path.exists(follow_symlinks=False):
            click.echo(f"Kept {output_path}, which already exists.")
            continue
        with open_atomic(output_path) as stream:
            stream.write((RESOURCES / name).read_bytes())
    write_schema_file(directory)
    click.echo(f"Next: cd {shlex.quote(str(directory))} && fitstudy run")
