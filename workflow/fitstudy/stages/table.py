"""Read a study's data into one numeric matrix."""

from fitstudy.stages import StageFiles
from fitstudy.study.schema import Study
from fitstudy.tables.dataset_builder import load_dataset
from fitstudy.tables.serialization import save_dataset


def run_stage(inputs: StageFiles, outputs: StageFiles, study: Study) -> None:
    save_dataset(load_dataset(study), outputs.table, outputs.table_metadata, outputs.rows)
