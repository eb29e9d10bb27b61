"""The results that `fitstudy run` prints last."""

from fitstudy.paths import INDEX_PAGE, SITE, get_study_paths
from fitstudy.pipeline.jobs import format_job_name
from fitstudy.pipeline.provenance import find_stale_jobs
from fitstudy.pipeline.work_directory import WorkDirectory
from fitstudy.report.study.summary import load_summary
from fitstudy.report.study.terminal import format_study_summary


def format_summary(work_directory: WorkDirectory) -> str:
    """Return the summary of each study that is up to date; a run may have built only some."""
    stale_jobs = find_stale_jobs(work_directory.jobs.values())
    sections = []
    for study in work_directory.studies:
        report_job_name = format_job_name(study.name, "report")
        if report_job_name not in work_directory.jobs:
            sections.append(
                f"{study.title}\nSkipped until `fitstudy fetch` gets {study.data.path}."
            )
        elif report_job_name not in stale_jobs:
            paths = get_study_paths(study.name)
            results = format_study_summary(load_summary(paths.summary))
            sections.append(f"{study.title} ({paths.page})\n{results}")
    if format_job_name(SITE, "index") not in stale_jobs:
        sections.append(f"Report: {INDEX_PAGE.absolute()}")
    return "".join(f"\n{section}\n" for section in sections).rstrip()
