"""The studies of the current directory, and all of its jobs."""

import os
from pathlib import Path
from typing import NamedTuple

from fitstudy.errors import StudyError, format_suggestion
from fitstudy.lessons.syllabus import Chapter, list_missing_inputs, select_chapters
from fitstudy.paths import (
    CHECKSUMS,
    CLAIMS,
    COURSE,
    INDEX_PAGE,
    SITE,
    STUDIES,
    get_chapter_page,
    get_chapter_results,
    get_study_file,
)
from fitstudy.pipeline.fingerprints import COMPUTING_LIBRARIES, PLOTTING_LIBRARIES
from fitstudy.pipeline.hashing import compute_value_digest
from fitstudy.pipeline.jobs import Job, build_study_jobs, format_job_name, get_table_paths
from fitstudy.study.loader import load_study
from fitstudy.study.schema import Study
from fitstudy.tables.table_files import list_table_files


class WorkDirectory(NamedTuple):
    """What the study files define. An invalid study is in `errors` and nowhere else."""

    studies: list[Study]
    ready_studies: list[Study]  # the others wait for `fitstudy fetch`
    errors: dict[str, str]  # messages by study name
    chapters: dict[str, Chapter]  # empty without the course
    jobs: dict[str, Job]  # by name, in an order in which they can run

    def require_valid_studies(self) -> None:
        """Raise StudyError with the message of every invalid study, if there is one."""
        if self.errors:
            raise StudyError("\n".join(self.errors.values()))

    def describe_unavailable_study(self, name: str) -> str:
        """Return why the study `name` has no jobs."""
        if name in self.errors:
            return self.errors[name]
        names = [study.name for study in self.studies]
        if name in names:
            return f"The data of {name} is not downloaded yet. Run `fitstudy fetch` first."
        suggestion = format_suggestion(name, [*names, *self.errors])
        return f"There is no {get_study_file(name)}. {suggestion}"


def load_work_directory() -> WorkDirectory:
    """Load every study file, without opening a table. Raises StudyError if there is none."""
    studies, ready_studies, errors = [], [], {}
    for path in _list_study_files():
        try:
            if path.suffix == ".yml":
                raise StudyError(f"{path}: study files end in .yaml. Rename it.")
            study = load_study(path)
            if _check_tables(study):
                ready_studies.append(study)
            studies.append(study)
        except StudyError as error:
            errors[path.stem] = str(error)
    chapters = select_chapters(studies)
    jobs = {name: job for study in ready_studies for name, job in build_study_jobs(study).items()}
    for name, chapter in chapters.items():
        jobs |= {job.name: job for job in _build_chapter_jobs(name, chapter, ready_studies, jobs)}
    site_jobs = _build_site_jobs(studies, ready_studies, list(errors), bool(chapters), jobs)
    jobs |= {job.name: job for job in site_jobs}
    return WorkDirectory(studies, ready_studies, errors, chapters, jobs)


def _list_study_files() -> list[Path]:
    # Editors and file managers create hidden files next to the ones that they open.
    paths = [path for path in sorted(STUDIES.glob("[!.]*")) if path.suffix in (".yaml", ".yml")]
    if not paths:
        raise StudyError(
            f"There is no {get_study_file('NAME')} in {Path.cwd()}. Change to a directory that "
            "has one, or write one with `fitstudy new TABLE --target COLUMN`."
        )
    return paths


def _check_tables(study: Study) -> bool:
    """Return False if the table is still to be downloaded. Raises StudyError if one is missing."""
    for key, path in get_table_paths(study).items():
        location = f"{get_study_file(study.name)}, {key}"
        if files := list_table_files(path):
            if unreadable := [file for file in files if not os.access(file, os.R_OK)]:
                raise StudyError(f"{location}: no permission to read {unreadable[0]}.")
            continue
        if key == "data.path" and study.data.url:
            return False
        siblings = [str(file) for file in sorted(path.parent.glob("[!.]*")) if file.is_file()]
        hint = format_suggestion(str(path), siblings) if siblings else "Correct the path."
        raise StudyError(f"{location}: there is no file {path}. {hint}")
    return True


def _build_chapter_jobs(
    name: str, chapter: Chapter, ready_studies: list[Study], jobs: dict[str, Job]
) -> list[Job]:
    studies = {study.name: study for study in ready_studies if study.name in chapter.studies}
    settings = {key: jobs[format_job_name(key, "evaluate")].settings_digest for key in studies}
    reserved_paths = (get_chapter_results(name), get_chapter_page(name))
    lessons = Job(
        COURSE,
        "lessons",
        name,
        arguments={"chapter_name": name, "studies": studies},
        settings_digest=compute_value_digest(settings),
        data={file: Path(file) for file in chapter.files},
        libraries=COMPUTING_LIBRARIES,
        reserved_paths=reserved_paths,
    )
    course = Job(
        COURSE,
        "course",
        name,
        arguments={"chapter_name": name},
        libraries=PLOTTING_LIBRARIES,
        reserved_paths=reserved_paths,
    )
    return [lessons, course]


def _build_site_jobs(
    studies: list[Study],
    ready_studies: list[Study],
    invalid_names: list[str],
    has_course: bool,
    jobs: dict[str, Job],
) -> list[Job]:
    settings_digest = compute_value_digest(
        [
            [(study.name, study.title, study.data.url) for study in studies],
            [
                jobs[format_job_name(study.name, "report")].settings_digest
                for study in ready_studies
            ],
            invalid_names,
            list_missing_inputs(studies),
        ]
    )
    reserved_paths = (INDEX_PAGE, CHECKSUMS, *([CLAIMS] if has_course else []))
    checksums = Job(
        SITE, "checksums", settings_digest=settings_digest, reserved_paths=reserved_paths
    )
    arguments = {"studies": studies}
    index = checksums._replace(stage="index", arguments=arguments, libraries=PLOTTING_LIBRARIES)
    return [index, checksums]
