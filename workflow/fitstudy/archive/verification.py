"""Checking an archive's checksums, and recomputing its results with the installed fitstudy."""

from collections.abc import Mapping
from contextlib import chdir
from enum import IntEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fitstudy import __version__
from fitstudy.archive import reader
from fitstudy.archive.constants import (
    CHECKSUMS_NAME,
    CODE_DIRECTORY,
    DATA_DIRECTORY,
    DEFAULT_MAX_GIGABYTES,
    LIBRARIES_NAME,
    is_in_data_directory,
)
from fitstudy.archive.rerun import run_workflow
from fitstudy.errors import StudyError
from fitstudy.external.study_entries import list_estimator_models
from fitstudy.paths import REPORTS, RESULTS, STUDIES, list_files
from fitstudy.pipeline.fingerprints import compute_source_digests, get_library_versions
from fitstudy.pipeline.hashing import read_file_digest
from fitstudy.pipeline.jobs import get_table_paths
from fitstudy.study.loader import load_study
from fitstudy.study.yaml_parser import YamlDocument


class VerificationStatus(IntEnum):
    """The exit status of `fitstudy verify`. Status 2 is a usage error."""

    VERIFIED = 0
    FAILED = 1  # damaged, or not reproduced by the software that made it
    OTHER_VERSION = 3  # intact, but other software made it and not every result is reproduced
    INCOMPLETE = 4  # intact, but the studies with outside estimators were not recomputed


class VerificationResult(NamedTuple):
    status: VerificationStatus
    message: str


def verify_archive(
    path: Path, max_gigabytes: float = DEFAULT_MAX_GIGABYTES, run_estimators: bool = False
) -> VerificationResult:
    """Check the archive at `path`, rerun its studies in a temporary directory and compare.

    No code from the archive runs. Unless `run_estimators` is true, studies with a model of kind
    `sklearn` are skipped, and the libraries that they name are not imported.

    Raises
    ------
    StudyError
        If the archive is damaged, is not a valid archive or expands beyond `max_gigabytes`.
    """
    with reader.open_archive(path) as archive:
        reader.check_archive_size(archive, max_gigabytes)
        creator_version = reader.read_creator_version(archive)
        listed = reader.read_listed_digests(archive)
        if differences := _describe_differences(listed, reader.compute_member_digests(archive)):
            raise StudyError(
                f"{path} is damaged. These files do not match its {CHECKSUMS_NAME}:\n{differences}"
            )
        other_software = _describe_other_software(
            creator_version, listed, reader.read_metadata(archive, LIBRARIES_NAME)
        )
        with TemporaryDirectory(prefix="fitstudy-verify-") as temporary_directory:
            work_directory = Path(temporary_directory, "work")
            work_directory.mkdir()
            reader.extract_inputs(archive, work_directory)
            outside_paths, other_paths = _partition_studies(work_directory)
            skipped_paths = [] if run_estimators else outside_paths
            for study_path in skipped_paths:
                study_path.unlink()
            rerun_error = None
            if other_paths or not skipped_paths:
                rerun_error = _run_studies(work_directory, Path(temporary_directory))
            computed = {
                file.relative_to(work_directory).as_posix(): read_file_digest(file)
                for directory in (RESULTS, REPORTS)
                for file in list_files(work_directory / directory)
            }
    archived, computed = _select_results(listed), _select_results(computed)
    result = _compare_results(path, archived, computed, other_software, rerun_error)
    if not outside_paths or (run_estimators and result.status != VerificationStatus.FAILED):
        return result
    # The course and the front page may quote any study, so they are left out too.
    promised = [_select_study_results(each, other_paths) for each in (archived, computed)]
    result = _compare_results(path, promised[0], promised[1], other_software, rerun_error)
    names = ", ".join(study_path.stem for study_path in outside_paths)
    if run_estimators:
        return _describe_outside_differences(path, result, names, archived, computed)
    return _describe_skipped_studies(path, result, names, len(promised[0]))


def _partition_studies(work_directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the study files that name an outside estimator, and the others. None is loaded."""
    outside_paths: list[Path] = []
    other_paths: list[Path] = []
    for path in sorted((work_directory / STUDIES).glob("*.y*ml")):
        try:
            has_estimator = bool(list_estimator_models(YamlDocument(path).content))
        except StudyError:  # the rerun reports it, and cannot get as far as an import
            has_estimator = False
        (outside_paths if has_estimator else other_paths).append(path)
    return outside_paths, other_paths


def _select_study_results(digests: dict[str, str], study_paths: list[Path]) -> dict[str, str]:
    prefixes = tuple(f"{root}/{path.stem}/" for root in (RESULTS, REPORTS) for path in study_paths)
    return {name: digest for name, digest in digests.items() if name.startswith(prefixes)}


def _describe_skipped_studies(
    path: Path, other_result: VerificationResult, names: str, reproduced_count: int
) -> VerificationResult:
    """Add the skipped studies `names` to `other_result`, which is that of all other studies."""
    note = (
        f"Not recomputed, because they call outside estimators: the studies {names}, and the pages "
        "that all studies share. If you trust the archive, add --run-estimators."
    )
    if other_result.status != VerificationStatus.VERIFIED:
        return VerificationResult(other_result.status, f"{other_result.message}\n{note}")
    summary = f"{path} is intact: every checksum matches."
    if reproduced_count:
        summary += f" All {reproduced_count:,} results of the other studies were reproduced."
    return VerificationResult(VerificationStatus.INCOMPLETE, f"{summary}\n{note}")


def _describe_outside_differences(
    path: Path,
    other_result: VerificationResult,
    names: str,
    archived: dict[str, str],
    computed: dict[str, str],
) -> VerificationResult:
    """Report differences as a failure only if `other_result`, that of all other studies, is one."""
    if other_result.status != VerificationStatus.VERIFIED:
        return other_result
    return VerificationResult(
        VerificationStatus.OTHER_VERSION,
        f"{path} is intact, but some results differ. The studies {names} call outside estimators, "
        "whose results may depend on the processor and the thread count. Not reproduced:\n"
        f"{_describe_differences(archived, computed)}",
    )


def _run_studies(work_directory: Path, temporary_directory: Path) -> str | None:
    """Run the extracted studies, and return the error message if that fails."""
    with chdir(work_directory):
        try:
            studies = [load_study(path) for path in sorted(STUDIES.glob("*.yaml"))]
        except StudyError as error:
            return str(error)
    # An archived study must not read the files of the user who verifies it.
    for study in studies:
        for key, table_path in get_table_paths(study).items():
            if not is_in_data_directory(table_path):
                raise StudyError(
                    f"{STUDIES}/{study.name}.yaml, {key}: {table_path} is not in the archive's "
                    f"{DATA_DIRECTORY}/."
                )
    try:
        run_workflow(work_directory, cache_directory=temporary_directory)
    except StudyError as error:
        return str(error)
    return None


def _compare_results(
    path: Path,
    archived: dict[str, str],
    computed: dict[str, str],
    other_software: str | None,
    rerun_error: str | None,
) -> VerificationResult:
    """Compare the digests of the `archived` and the `computed` results."""
    if other_software:
        # Another version may write additional files, which contradict nothing in the archive.
        computed = {name: digest for name, digest in computed.items() if name in archived}
    differences = _describe_differences(archived, computed)
    if not differences and not rerun_error:
        message = f"the checksums match, and all {len(archived):,} results were reproduced."
        suffix = f" It was made by another version ({other_software})." if other_software else ""
        return VerificationResult(
            VerificationStatus.VERIFIED, f"Verified {path}: {message}{suffix}"
        )

    details = [f"The rerun failed:\n{rerun_error}"] if rerun_error else []
    if differences:
        details.append(f"Not reproduced:\n{differences}")
    if not other_software:
        summary = f"The rerun does not match {path}, although the same code and libraries made it."
        return VerificationResult(VerificationStatus.FAILED, "\n".join([summary, *details]))
    reproduced = sorted(name for name, _ in archived.items() & computed.items())
    lines = [
        f"{path} is intact, but was made by another version ({other_software}).",
        f"Reproduced byte for byte: {len(reproduced):,} of {len(archived):,} results.",
        *(f"  {name}" for name in reproduced),
        *details,
        "The archive is intact: every checksum matches. Versions may differ in their defaults, "
        "file formats and page layout. To rebuild it with its own code, follow its README.md.",
    ]
    return VerificationResult(VerificationStatus.OTHER_VERSION, "\n".join(lines))


def _describe_differences(expected: Mapping[str, str], actual: Mapping[str, str]) -> str:
    """Return one line for each file whose digests differ, or "" if there is none."""
    names = sorted({name for name, _ in expected.items() ^ actual.items()})
    return "\n".join(
        f"  {name}: "
        + ("missing" if name not in actual else "differs" if name in expected else "not listed")
        for name in names
    )


def _select_results(digests: Mapping[str, str]) -> dict[str, str]:
    """Omit the job manifests: they identify the code, and other code can give the same results."""
    return {
        name: digest
        for name, digest in digests.items()
        if name.startswith((f"{RESULTS}/", f"{REPORTS}/"))
        and not Path(name).match(f"{RESULTS}/*/receipts/*")
    }


def _describe_other_software(
    creator_version: str, digests: Mapping[str, str], library_pins: str
) -> str | None:
    """Return how the software that made the archive differs from the installed one, or None."""
    if creator_version != __version__:
        return f"fitstudy {creator_version}; this is {__version__}"
    source_digests = compute_source_digests().items()
    if any(digests.get(f"{CODE_DIRECTORY}/{name}") != digest for name, digest in source_digests):
        return f"fitstudy {creator_version} with different code"
    pins = dict(line.partition("==")[::2] for line in library_pins.splitlines())
    installed = get_library_versions(tuple(pins))
    changes = [
        f"{name} {version}, installed: {installed[name]}"
        for name, version in pins.items()
        if version != str(installed[name])
    ]
    return "; ".join(changes) or None
