import csv

import pytest

from fitstudy.lessons.claims import collect_claims, write_claims
from fitstudy.lessons.published_values import PublishedValue


@pytest.mark.parametrize(
    ("printed", "value", "expected"),
    [
        ("75.0", 75.04, True),
        ("75.0", 75.14, False),
        ("422", 421.65, True),
        ("2.7", 2.78, False),
        ("-188.4", -188.43, True),
        ("-188.4", 188.4, False),
        ("0.00", 0.002, True),
        ("0.47", 34 / 70, False),
        ("<0.5", 3 / 7, True),
        ("<0.5", 0.5, False),
        ("232.1", 1e300, False),
        ("232.1", float("nan"), False),
    ],
)
def test_value_is_compared_after_rounding_to_printed_digits(printed, value, expected):
    assert PublishedValue(printed).is_equal_as_printed(value) == expected


def test_truncated_value_is_compared_without_rounding():
    published = PublishedValue("847", is_truncated=True)
    assert [published.is_equal_as_printed(value) for value in (846.7, 847.7, 848)] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        ({"claims": {"story.lda7": 0.731}, "replays": {"story.lda7": 0.73}}, "reproduced"),
        ({"claims": {"story.lda7": 0.77}, "replays": {"story.lda7": 0.729}}, "explained"),
        ({"claims": {"story.lda7": 0.77}, "replays": {"story.lda7": 0.75}}, "differs"),
        ({"claims": {"story.lda7": 0.77}}, "differs"),
        ({"replays": {"story.lda7": 0.73}}, "not run"),
    ],
)
def test_verdict_is_explained_only_if_replay_gives_printed_value(result, verdict):
    assert collect_claims({"a/lesson": result})["story.lda7"].verdict == verdict


def test_csv_has_full_precision_and_no_verdict_for_unprinted_value(tmp_path):
    claims = collect_claims({"a/lesson": {"claims": {"boxes.posterior": 0.1 + 0.2}}})
    write_claims(tmp_path / "claims.csv", claims)
    rows = list(csv.reader((tmp_path / "claims.csv").read_text().splitlines()))
    assert rows[0] == ["id", "published", "computed", "verdict"]
    assert ["boxes.posterior", "", "0.30000000000000004", ""] in rows
    assert ["water.mean.0", "75.0", "", "not run"] in rows
