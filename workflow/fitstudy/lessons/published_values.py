"""The values printed on the lectures' slides, and their comparison with computed values."""

from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml


class PublishedValue(NamedTuple):
    """One entry of published_values.yaml."""

    printed: str  # such as "75.0" or "<0.5"; empty if the slide prints no answer
    quantity: str = ""
    topic: str = ""
    study: str | None = None
    is_truncated: bool = False  # the slide truncates the value instead of rounding it

    def is_equal_as_printed(self, value: float) -> bool:
        """Return whether `value` rounds to `printed`, or satisfies it if it is a bound."""
        if self.printed.startswith("<"):
            return value < float(self.printed[1:])
        expected = Decimal(self.printed)
        rounding = ROUND_DOWN if self.is_truncated else ROUND_HALF_UP
        is_near = abs(value - float(expected)) < 1  # quantize raises for a very large value
        return is_near and Decimal(str(value)).quantize(expected, rounding) == expected


@cache
def load_published_values() -> dict[str, PublishedValue]:
    """Return the published values by claim id, in the order of claims.csv."""
    topics = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return {
        claim_id: PublishedValue(
            printed,
            quantity,
            topic["title"],
            topic.get("study"),
            claim_id in topic.get("truncated", ()),
        )
        for topic in topics
        for claim_id, (printed, quantity) in topic["values"].items()
    }
