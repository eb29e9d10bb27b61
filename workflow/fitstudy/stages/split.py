"""Divide the rows into training and test rows."""

import numpy as np

from fitstudy.evaluation.serialization import save_split
from fitstudy.model_selection.train_test_split import split_train_test
from fitstudy.stages import StageFiles
from fitstudy.study.schema import Study
from fitstudy.tables.serialization import load_report, load_table


def run_stage(inputs: StageFiles, outputs: StageFiles, study: Study) -> None:
    table = load_table(inputs.table, inputs.table_metadata)
    is_test = np.load(inputs.rows)[:, 1] == 1
    feature_names = load_report(inputs.table_metadata).features
    save_split(outputs.split, split_train_test(study, table, feature_names, is_test))
