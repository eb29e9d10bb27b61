"""The `verify` command."""

from pathlib import Path

import click

from fitstudy.archive.constants import DEFAULT_MAX_GIGABYTES
lazy from fitstudy.archive.verification import VerificationStatus, verify_archive


@click.command()
@click.argument(
    "path", metavar="FILE.zip", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option(
    "--max-gigabytes",
    type=click.FloatRange(min=0, min_open=True),
    default=DEFAULT_MAX_GIGABYTES,
    show_default=True,
    help="Refuse an archive that is larger than this when uncompressed.",
)
@click.option(
    "--run-estimators",
    is_flag=True,
    help="Also recompute the studies that have a model of kind sklearn. This calls the installed "
    "libraries that they name, with their parameters, so use it only if you trust the archive.",
)
def verify(path: Path, max_gigabytes: float, run_estimators: bool) -> None:
    """Check an archive's checksums, recompute its results and compare.

    This works in a temporary directory, with the installed fitstudy: no code from the archive
    runs. Every file that differs is named.

    \b
    Exit status:
      0  the checksums match, and every result was reproduced
      1  damaged or invalid, or not reproduced by the version that made it
      3  intact, but some results differ: another version or an outside
         estimator made them
      4  intact, but studies with outside estimators were not recomputed
    """
    result = verify_archive(path, max_gigabytes, run_estimators)
    if result.status == VerificationStatus.FAILED:
        raise click.ClickException(result.message)
    click.echo(result.message)
    click.get_current_context().exit(result.status)
