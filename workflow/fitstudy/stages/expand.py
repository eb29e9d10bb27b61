"""Learn each candidate's terms from the training rows, and reject too many before any fit."""

from fitstudy.atomic_io import write_json
from fitstudy.evaluation.final_fits import fit_preprocessors
from fitstudy.stages import StageFiles
from fitstudy.stages.loading import load_context
from fitstudy.study.schema import Study


def run_stage(inputs: StageFiles, outputs: StageFiles, study: Study) -> None:
    write_json(outputs.expansions, fit_preprocessors(load_context(inputs, study)))
