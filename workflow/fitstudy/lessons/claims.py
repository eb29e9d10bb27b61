"""The verdict on each published value, and reports/claims.csv.

A lesson's result may have the keys "claims" (the correctly computed values, by claim id) and
"replays" (the values that the lecture's own arithmetic gives, by claim id).
"""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from fitstudy.atomic_io import write_text
from fitstudy.lessons.published_values import PublishedValue, load_published_values
from fitstudy.lessons.serialization import LessonResult

type Verdict = Literal["reproduced", "explained", "differs", "not run", ""]


class Claim(NamedTuple):
    """A published value with its computed and replayed values, which are None if absent."""

    published: PublishedValue
    computed: float | None
    replayed: float | None
    lesson: str | None  # the lesson that supplied `computed`, as CHAPTER/LESSON

    @property
    def verdict(self) -> Verdict:
        """The verdict in claims.csv. It is empty if the slide prints no value."""
        if self.computed is None:
            return "not run"
        if not self.published.printed:
            return ""
        if self.published.is_equal_as_printed(self.computed):
            return "reproduced"
        if self.replayed is not None and self.published.is_equal_as_printed(self.replayed):
            return "explained"
        return "differs"


def collect_claims(results: Mapping[str, LessonResult]) -> dict[str, Claim]:
    """Return a claim for every published value, by id. The keys of `results` are CHAPTER/LESSON."""
    computed: dict[str, float] = {}
    replayed: dict[str, float] = {}
    lessons: dict[str, str] = {}
    for lesson, result in results.items():
        computed |= result.get("claims", {})
        replayed |= result.get("replays", {})
        lessons |= dict.fromkeys(result.get("claims", {}), lesson)
    return {
        claim_id: Claim(
            published, computed.get(claim_id), replayed.get(claim_id), lessons.get(claim_id)
        )
        for claim_id, published in load_published_values().items()
    }


def write_claims(path: Path, claims: Mapping[str, Claim]) -> None:
    """Write one CSV row per claim to `path`, with the computed value at full precision."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("id", "published", "computed", "verdict"))
    for claim_id, claim in claims.items():
        writer.writerow((claim_id, claim.published.printed, claim.computed, claim.verdict))
    write_text(path, text.getvalue())
