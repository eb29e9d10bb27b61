"""Paths in the work directory (relative to it) and in the installed package.

The rules call these functions with wildcards, such as `get_study_paths("{study}")`.
"""

from pathlib import Path

STUDIES = Path("studies")
STUDY_SCHEMA = Path("schemas/study.schema.json")  # for editors; no result depends on it
RESULTS = Path("results")
REPORTS = Path("reports")
LOGS = Path("logs")
INDEX_PAGE = REPORTS / "index.html"
CLAIMS = REPORTS / "claims.csv"
CHECKSUMS = REPORTS / "all"
COMPILE_LOG = LOGS / "compile.log"
# Locks, caches and bookkeeping of runs. No result depends on this directory.
STATE = Path(".fitstudy")

# The namespaces of jobs that belong to no study. No study name starts with an underscore.
COURSE = "_course"
SITE = "_site"

PACKAGE = Path(__file__).parent
# The Snakefile, profiles and example studies. A wheel has copies in resources/; a checkout has the
# originals at its top level, among other files, so never list this directory recursively.
RESOURCES = PACKAGE / "resources" if (PACKAGE / "resources").is_dir() else PACKAGE.parents[1]
RULES = PACKAGE / "rules" / "main.smk"


class StudyPaths:
    """The files that the stages of one study read and write.

    The rules name their inputs and outputs like these attributes, so an instance can be passed to
    a stage as both. To add an output, add it here, to its rule and to its stage.

    Parameters
    ----------
    result_directory : Path
        The directory of the intermediate results.
    report_directory : Path, optional
        The directory of the page and the CSV files. Defaults to `result_directory`.
    shard_count : int
        The number of jobs that share the resampling.
    """

    def __init__(
        self, result_directory: Path, report_directory: Path | None = None, shard_count: int = 1
    ) -> None:
        self.table = result_directory / "table.npy"
        self.table_metadata = result_directory / "table.json"
        self.rows = result_directory / "rows.npy"
        self.split = result_directory / "split.npz"
        self.expansions = result_directory / "expansions.json"
        self.score_tables = [
            result_directory / "resamples" / f"{shard}.npz" for shard in range(shard_count)
        ]
        self.models = result_directory / "models.json"
        self.fits = result_directory / "fits.json"
        self.evaluation = result_directory / "evaluation.json"
        self.predictions = result_directory / "predictions.npz"

        report_directory = report_directory or result_directory
        self.page = report_directory / "index.html"
        self.summary = report_directory / "summary.json"
        self.metrics_csv = report_directory / "metrics.csv"
        self.comparisons_csv = report_directory / "comparisons.csv"
        self.importance_csv = report_directory / "importance.csv"
        self.coefficients_csv = report_directory / "coefficients.csv"
        self.predictions_csv = report_directory / "predictions.csv"

    def get_score_table(self, shard: int | str) -> Path:
        """Return the output of one resampling shard."""
        return self.score_tables[0].with_stem(str(shard))

    def list_files(self) -> list[Path]:
        """Return every path of this instance."""
        return [*self.score_tables, *(p for p in vars(self).values() if isinstance(p, Path))]


def get_study_file(study_name: str) -> Path:
    return STUDIES / f"{study_name}.yaml"


def get_study_paths(study_name: str, shard_count: int = 1) -> StudyPaths:
    return StudyPaths(RESULTS / study_name, REPORTS / study_name, shard_count)


def get_chapter_results(chapter_name: str) -> Path:
    return RESULTS / COURSE / f"{chapter_name}.json"


def get_chapter_page(chapter_name: str) -> Path:
    return REPORTS / "course" / chapter_name / "index.html"


def get_manifest_path(job_name: str) -> Path:
    """Return the manifest of the job `NAMESPACE/STAGE`, such as `cp/resample-0`."""
    namespace, _, stage = job_name.partition("/")
    return RESULTS / namespace / "receipts" / f"{stage}.json"


def get_log_path(job_name: str) -> Path:
    return LOGS / f"{job_name}.log"


def is_output_path(path: Path) -> bool:
    """Return whether `path` is inside results/ or reports/."""
    return path.parts[:1] in (RESULTS.parts, REPORTS.parts) and ".." not in path.parts


def parse_study_name(argument: str) -> str:
    """Return the study name for `argument`, which is a name or the path studies/NAME.yaml."""
    path = Path(argument)
    return path.stem if path == get_study_file(path.stem) else argument


def list_files(directory: Path) -> list[Path]:
    """Return the files below `directory` in sorted order, without Python's bytecode."""
    paths = (path for path in directory.rglob("*") if "__pycache__" not in path.parts)
    return sorted(path for path in paths if path.is_file())
