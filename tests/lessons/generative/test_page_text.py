"""The statements on the pages follow the results when the data or the study changes."""

import re

import pytest

from fitstudy.lessons.syllabus import CHAPTERS

LESSONS = CHAPTERS["generative"].lessons
DATA_DEPENDENT_LESSONS = {lesson.name for lesson in LESSONS} - {"bayes"}


def invert_test_labels(pokemon):
    swapped = pokemon.type1.replace({"Water": "Normal", "Normal": "Water"})
    return pokemon.assign(type1=pokemon.type1.where(pokemon.number < 400, swapped))


def test_pages_report_accuracies_and_unexplained_row(generative_chapter):
    texts = generative_chapter.render_texts()
    assert "give 51% → 64% → 77% → 79%. The story holds" in texts["story"]
    assert (
        "79% is reproduced, 54% and 73% are explained by a replay of the lecture’s arithmetic, "
        "and 47% differs."
    ) in texts["story"]
    assert "covariance is centred on the Water mean" in texts["replay"]
    assert "We cannot explain that difference of 1 row." in texts["replay"]
    assert "Exactly 54% and 73% together come out of" in texts["replay"]


def test_pages_report_decreasing_accuracies(build_generative_chapter):
    texts = build_generative_chapter(invert_test_labels).render_texts()
    assert "give 49% → 36% → 23% → 21%. Here not every step is a gain" in texts["story"]
    assert "falls from 35.7% to 22.9%" in texts["story"]
    assert "overfitting" not in texts["story"]
    assert "No order gives 54% and 73% together" in texts["replay"]
    assert "the loss is more than chance" in texts["luck"]


def test_replay_on_other_rows_does_not_claim_to_explain_slide(subsampled_generative_chapter):
    text = subsampled_generative_chapter.render_texts()["replay"]
    assert "this slip does not account for its covariance" in text


@pytest.mark.parametrize(
    ("overrides", "expected_skipped"),
    [
        (
            {"models": {"qda2": {"kind": "svm"}}},
            {"model_comparison", "lecture_reproduction", "split_variance"},
        ),
        ({"resamples": 0}, {"split_variance"}),
        ({"split": "none"}, DATA_DEPENDENT_LESSONS),
        ({"features": ["defense", "sp_defense"]}, DATA_DEPENDENT_LESSONS),
        (
            {"edit": lambda pokemon: pokemon.assign(hp=pokemon.hp.where(pokemon.number != 7))},
            {"lecture_reproduction", "sigmoid"},
        ),
    ],
)
def test_invalid_inputs_skip_only_dependent_lessons(
    build_generative_chapter, overrides, expected_skipped
):
    results = build_generative_chapter(**overrides).results
    assert {name for name in results if isinstance(results[name], str)} == expected_skipped


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.assign(defense=50),
        lambda table: table.assign(total=300),
        lambda table: table.assign(sp_defense=table.defense),
        lambda table: table.assign(defense=table.defense + 1e4 * (table.type1 == "Water")),
        lambda table: table.assign(speed=table.speed * 1e200),
        lambda table: table[(table.number < 400) | (table.type1 == "Water")],
        lambda table: table[table.number <= 400],
    ],
)
def test_degenerate_table_renders_every_page_without_nan(build_generative_chapter, edit):
    texts = build_generative_chapter(edit).render_texts()
    assert texts.keys() == {"index", *(lesson.slug for lesson in LESSONS)}
    assert not [slug for slug in texts if re.search(r"\b(nan|None)\b", texts[slug])]
