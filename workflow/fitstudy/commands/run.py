"""The `fitstudy run` command."""

import os
import sys

import click

from fitstudy.errors import StudyError
from fitstudy.paths import CHECKSUMS, get_chapter_page, get_study_paths, parse_study_name
lazy from fitstudy.diff.previous_run import PreviousRun
lazy from fitstudy.pipeline.job_client import prestart_server
lazy from fitstudy.pipeline.launcher import parse_options, run_snakemake
lazy from fitstudy.pipeline.locks import clear_abandoned_lock
lazy from fitstudy.pipeline.run_session import require_writable_work_directory
lazy from fitstudy.pipeline.summary import format_summary
lazy from fitstudy.pipeline.user_cache import is_user_cache_writable
lazy from fitstudy.pipeline.work_directory import WorkDirectory, load_work_directory

FULL_TARGETS = ("all", str(CHECKSUMS))


@click.command(context_settings={"ignore_unknown_options": True})
@click.option(
    "--slurm", is_flag=True, help="Submit the jobs to Slurm, with profiles/slurm if there is one."
)
@click.argument(
    "options", metavar="[STUDY]... [SNAKEMAKE OPTIONS]", nargs=-1, type=click.UNPROCESSED
)
def run(slurm: bool, options: tuple[str, ...]) -> None:
    """Bring reports/ up to date with studies/, and print the results and what changed.

    Only what a change affects is computed again. Name studies to update just their pages.
    A study that fails does not stop the others. Other options go to Snakemake:

    \b
      -c 4        use four cores, not all of them
      -n          list what would run
      --verbose   show Snakemake's own messages
    """
    if not slurm and is_user_cache_writable():  # Otherwise, the server needs another environment.
        click.get_current_context().with_resource(prestart_server())
    parser, settings = parse_options(list(options), use_slurm=slurm)
    if settings.directory:
        os.chdir(settings.directory)
        settings.directory = None
    work_directory = load_work_directory()
    require_writable_work_directory()
    settings.targets, errors = resolve_targets(work_directory, settings.targets)
    is_success = True
    if settings.targets or not errors:
        if not settings.dryrun:
            clear_abandoned_lock()
        previous_run = PreviousRun(work_directory.ready_studies)
        is_success, is_real_run = run_snakemake(parser, settings)
        if is_real_run and (summary := format_summary(work_directory)):
            click.echo(summary)
        for section in previous_run.describe_changes():
            click.echo(f"\n{section}")
    for message in work_directory.errors.values():
        click.echo(f"{'Error' if message in errors else 'Warning'}: {message}", err=True)
    if errors or not is_success:
        sys.exit(1)


def resolve_targets(
    work_directory: WorkDirectory, arguments: list[str]
) -> tuple[list[str], list[str]]:
    """Return Snakemake's targets for `arguments`, and the errors of the invalid studies requested.

    A study stands for its page, and files are passed on. With an invalid study, a request for
    everything becomes one for all other pages.
    """
    pages = {
        study.name: str(get_study_paths(study.name).page) for study in work_directory.ready_studies
    }
    if work_directory.errors and (not arguments or set(arguments) & set(FULL_TARGETS)):
        chapter_pages = [str(get_chapter_page(name)) for name in work_directory.chapters]
        return [*pages.values(), *chapter_pages], list(work_directory.errors.values())
    targets, errors = [], []
    for argument in arguments:
        name = parse_study_name(argument)
        if name in work_directory.errors:
            errors.append(work_directory.errors[name])
        elif name in pages or "/" in name or name in FULL_TARGETS:
            targets.append(pages.get(name, argument))
        else:
            raise StudyError(work_directory.describe_unavailable_study(name))
    return targets, errors
