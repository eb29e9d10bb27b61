"""Run one shard of the folds, learning curves and random splits."""

from types import SimpleNamespace

from fitstudy.evaluation.serialization import save_score_table
from fitstudy.model_selection.cross_validation import run_resampling
from fitstudy.stages import StageFiles
from fitstudy.stages.loading import load_context
from fitstudy.study.schema import Study


def run_stage(
    inputs: StageFiles, outputs: SimpleNamespace, study: Study, shard_index: int, shard_count: int
) -> None:
    scores = run_resampling(load_context(inputs, study), shard_index, shard_count)
    save_score_table(outputs.score_table, scores)
