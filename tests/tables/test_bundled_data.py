import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fitstudy.study.loader import load_study
from fitstudy.tables.dataset_builder import load_dataset

ROOT = Path(__file__).parents[2]


def read_csv_rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))[1:]


def test_pokemon_equal_the_table_of_the_lecture(reference_data):
    actual, expected = (
        sorted((int(row[0]), row[2], *row[4:]) for row in read_csv_rows(path))
        for path in (ROOT / "data/pokemon.csv", reference_data / "pokemon-kaggle.csv")
    )
    assert len(actual) == 800
    assert actual == expected


def test_generator_reproduces_the_simulated_table():
    printed = subprocess.check_output([sys.executable, ROOT / "data/simulate_evolutions.py"])
    assert printed == (ROOT / "data/evolutions_simulated.csv").read_bytes()


@pytest.mark.parametrize(
    ("name", "train", "test"), [("water", 140, 70), ("cp", 10, 10), ("species_simulated", 60, 10)]
)
def test_studies_split_as_the_lectures_do(monkeypatch, name, train, test):
    monkeypatch.chdir(ROOT)
    is_test = load_dataset(load_study(Path(f"studies/{name}.yaml"))).is_test
    assert np.bincount(is_test).tolist() == [train, test]


def test_species_is_tested_on_the_ten_points_of_the_slides(reference_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    shutil.copy(reference_data / "evolutions75.csv", "data")
    dataset = load_dataset(load_study(ROOT / "studies/species.yaml"))
    numbers, is_test = dataset.row_numbers, dataset.is_test
    assert numbers[~is_test].tolist() == [n for n in range(1, 76) if n % 5]
    slides = [float(cp) for cp, _, part in read_csv_rows(ROOT / "data/cp.csv") if part == "test"]
    assert dataset.values[0][is_test].tolist() == slides
