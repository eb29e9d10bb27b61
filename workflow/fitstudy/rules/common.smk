from fitstudy import paths
from fitstudy.pipeline.rule_functions import RuleFunctions
from fitstudy.pipeline.run_session import COMPILED_FLAG

jobs = RuleFunctions(workflow)
STUDY_NAMES = [study.name for study in jobs.work_directory.ready_studies]
CHAPTERS = jobs.work_directory.chapters
STUDY = paths.get_study_paths("{study}")


wildcard_constraints:
    study=r"(?!_)[\w-]+",
    shard=r"\d+",
    chapter="[a-z]+",


def get_score_tables(wildcards):
    shard_count = jobs.get_job("fit", wildcards).resources.shard_count
    return paths.get_study_paths(wildcards.study, shard_count).score_tables


def get_chapter_study_results(wildcards):
    """The results of the chapter's studies, without those that wait for `fitstudy fetch`."""
    return expand(
        [
            STUDY.table,
            STUDY.table_metadata,
            STUDY.rows,
            STUDY.split,
            STUDY.models,
            STUDY.fits,
            STUDY.evaluation,
        ],
        study=list(jobs.get_job("lessons", wildcards).arguments.get("studies", ())),
    )


def describe_study_table(path):
    """Include a CSV file in `snakemake --report`, with the caption of the same name."""
    return report(
        path, caption=f"captions/{path.stem}.rst", category="{study}", labels={"file": path.stem}
    )
