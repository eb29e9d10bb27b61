"""A point estimate with its confidence interval."""

import math
from typing import Self

from pydantic import BaseModel, ConfigDict

type Interval = tuple[float, float]


class Estimate(BaseModel):
    """A value and its 95% confidence interval. `low` and `high` are None if it has none."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def from_interval(
        cls, value: float, interval: Interval, limits: Interval = (-math.inf, math.inf)
    ) -> Self:
        """Clip `interval` to `limits` and extend it to `value`. Drop it if it is not finite."""
        if not all(map(math.isfinite, interval)):
            return cls(value=value)
        low, high = max(interval[0], limits[0]), min(interval[1], limits[1])
        return cls(value=value, low=min(low, value), high=max(high, value))
