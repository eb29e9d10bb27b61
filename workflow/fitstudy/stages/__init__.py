"""One module per rule. A stage only reads its inputs, calls the core and writes its outputs.

Each module has `run_stage(inputs, outputs, **arguments)`. The attributes of `inputs` and `outputs`
are the rule's named files, as paths or lists of paths.
"""

from collections.abc import Iterable
from importlib import import_module
from types import SimpleNamespace

from fitstudy.paths import StudyPaths
from fitstudy.study.schema import Study

type StageFiles = SimpleNamespace | StudyPaths

COMPUTING_STAGES = ("table", "split", "expand", "resample", "fit", "evaluate")


def run_study_stages(
    study: Study, paths: StudyPaths, stages: Iterable[str] = COMPUTING_STAGES
) -> None:
    """Run `stages` of `study` in this process, without Snakemake and without manifests."""
    for stage in stages:
        run_stage = import_module(f"{__name__}.{stage}").run_stage
        if stage != "resample":
            run_stage(paths, paths, study)
            continue
        for index, path in enumerate(paths.score_tables):
            outputs = SimpleNamespace(score_table=path)
            run_stage(paths, outputs, study, index, len(paths.score_tables))
