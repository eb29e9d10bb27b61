"""The bundled work directory, built by the real commands."""

import csv
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from fitstudy.lessons.navigation import PAGES
from fitstudy.lessons.published_values import load_published_values

pytestmark = pytest.mark.slow
STORY_FIGURE = Path(__file__).parents[2] / "docs" / "story.svg"
SKIPPED_TEXT = "cannot be worked out"


def run_fitstudy(directory, *arguments, **environment):
    command = [sys.executable, "-m", "fitstudy", *arguments]
    subprocess.run(command, cwd=directory, env=os.environ | environment, check=True)


def read_claims(path):
    return {row["id"]: row for row in csv.DictReader(path.read_text().splitlines())}


def read_verdicts(directory):
    return {
        name: row["verdict"] for name, row in read_claims(directory / "reports/claims.csv").items()
    }


@pytest.fixture(scope="module")
def built_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    run_fitstudy(directory, "init", ".")
    run_fitstudy(directory, "run")
    return directory


@pytest.fixture
def work_directory(built_directory, tmp_path):
    return shutil.copytree(built_directory, tmp_path / "copy")


def test_every_lesson_is_computed_and_linked_from_front_page(built_directory, read_page_text):
    front_page = (built_directory / "reports/index.html").read_text()
    for page in PAGES.values():
        assert f'href="course/{page.url}"' in front_page
        assert SKIPPED_TEXT not in read_page_text(built_directory / "reports/course" / page.url)


def test_readme_figure_equals_generated_figure(built_directory):
    generated_path = built_directory / "reports/course/generative/figures/story-steps.svg"
    assert STORY_FIGURE.read_text() == generated_path.read_text()


def test_only_species_claims_are_not_run_before_fetch(built_directory, read_page_text):
    not_run = {
        name for name, verdict in read_verdicts(built_directory).items() if verdict == "not run"
    }
    assert not_run == {
        name for name in load_published_values() if name.startswith(("species.", "ridge."))
    }
    assert (
        read_page_text(built_directory / "reports/index.html").count("Needs fitstudy fetch")
        == len(not_run)
        == 16
    )


def test_claims_match_independent_computation_after_fetch(work_directory, reference_data):
    run_fitstudy(work_directory, "fetch", FITSTUDY_DATA_DIR=str(reference_data))
    run_fitstudy(work_directory, "run")
    counts = {"reproduced": 47, "explained": 5, "differs": 2, "": 1}
    assert Counter(read_verdicts(work_directory).values()) == counts
    if not (path := reference_data.parent / "claims.csv").exists():
        pytest.skip("there is no claims.csv beside the directory of reference tables")
    actual, references = read_claims(work_directory / "reports/claims.csv"), read_claims(path)
    assert list(actual) == list(references)
    for name, row in references.items():
        assert actual[name]["published"] == row["published"], name
        assert float(actual[name]["computed"]) == pytest.approx(float(row["reference"]), 1e-6), name


def test_edited_table_changes_only_its_own_claims(built_directory, work_directory, read_page_text):
    pokemon = pd.read_csv(work_directory / "data/pokemon.csv")
    pokemon = pokemon[pokemon.number % 7 != 0]
    pokemon.to_csv(work_directory / "data/pokemon.csv", index=False)
    run_fitstudy(work_directory, "run")
    before, after = (
        read_claims(directory / "reports/claims.csv")
        for directory in (built_directory, work_directory)
    )
    water = pokemon[(pokemon.type1 == "Water") & (pokemon.number < 400)]
    assert float(after["water.mean.0"]["computed"]) == pytest.approx(water.defense.mean())
    assert after["normal.cov.00"]["verdict"] == "differs"
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {
        name for name, published in load_published_values().items() if published.study == "water"
    }
    assert "is centred on the Water mean" not in read_page_text(
        work_directory / "reports/index.html"
    )


def test_changed_model_kind_skips_lesson_and_its_claims(work_directory, read_page_text):
    study = work_directory / "studies/water.yaml"
    study.write_text(study.read_text().replace("lda7: {kind: lda}", "lda7: {kind: svm}"))
    run_fitstudy(work_directory, "run")
    assert read_verdicts(work_directory)["story.lda7"] == "not run"
    assert "The accuracy story could not be worked out" in read_page_text(
        work_directory / "reports/index.html"
    )
    assert "The model lda7 in" in read_page_text(
        work_directory / "reports/course/generative/story.html"
    )


def test_renamed_model_removes_course_with_reason_on_front_page(work_directory, read_page_text):
    study = work_directory / "studies/water.yaml"
    study.write_text(study.read_text().replace("qda2", "two_stats"))
    run_fitstudy(work_directory, "run")
    assert "needs the model qda2 in studies/water.yaml" in read_page_text(
        work_directory / "reports/index.html"
    )
    assert not [
        *work_directory.glob("reports/claims.csv"),
        *work_directory.glob("reports/course/*/*.html"),
    ]
