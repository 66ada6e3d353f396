"""A paper's claim beside our result, and the rules that give its verdict."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..page import Section

REPRODUCED, SAME_DIRECTION = "reproduced", "same direction"
NOT_REPRODUCED, UNTESTABLE = "not reproduced", "cannot be tested"
FEWEST = 20  # trials in a condition, below which it is not tested

RULES = {
    "exact": "Reproduced if every value matches to the printed precision.",
    "direction": "Reproduced if the 95% interval lies on the claimed side of zero; same direction if only "
    "the estimate does.",
    "correlation": "Reproduced if it is within 0.05 of the printed one; same direction if it has that sign.",
    "at least": "Reproduced if ours reaches the paper's lowest value.",
    "no data": "Cannot be tested: what it needs is not available. Any number of ours is from simulation.",
}


class Claim(NamedTuple):
    source: str
    claim: str
    paper: str
    ours: str
    verdict: str
    rule: str


class Chapter(NamedTuple):
    sections: Sequence[Section]
    claims: Sequence[Claim] = ()


class Estimate(NamedTuple):
    value: float
    se: float

    @classmethod
    def of(cls, values: ArrayLike) -> "Estimate":
        """The mean of independent values; NaN if there are too few."""
        known = np.asarray(values, float)
        known = known[~np.isnan(known)]
        if len(known) < FEWEST:
            return cls(np.nan, np.nan)
        return cls(known.mean(), known.std(ddof=1) / len(known) ** 0.5)

    def minus(self, other: "Estimate", times: float = 1) -> "Estimate":
        return Estimate(self.value - times * other.value, float(np.hypot(self.se, times * other.se)))

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - 1.96 * self.se, self.value + 1.96 * self.se

    def __str__(self) -> str:
        return (
            "too few trials"
            if np.isnan(self.value)
            else "{:.3f} [{:.3f}, {:.3f}]".format(self.value, *self.interval)
        )


def exact(source: str, claim: str, paper: Sequence[float], ours: ArrayLike, digits: int = 3) -> Claim:
    """Printed values may have been rounded or cut off."""
    matches = np.allclose(ours, paper, rtol=0, atol=10.0**-digits)
    shown = (", ".join(f"{value:.{digits}f}" for value in np.ravel(side)) for side in (paper, ours))
    return Claim(source, claim, next(shown), next(shown), REPRODUCED if matches else NOT_REPRODUCED, "exact")


def positive(source: str, claim: str, ours: Estimate) -> Claim:
    if np.isnan(ours.value):
        return untestable(source, claim, "above 0", str(ours))
    verdict = REPRODUCED if ours.interval[0] > 0 else SAME_DIRECTION if ours.value > 0 else NOT_REPRODUCED
    return Claim(source, claim, "above 0", str(ours), verdict, "direction")


def correlation(source: str, claim: str, paper: float, ours: float) -> Claim:
    verdict = (
        REPRODUCED if abs(ours - paper) <= 0.05 else SAME_DIRECTION if ours * paper > 0 else NOT_REPRODUCED
    )
    return Claim(source, claim, f"{paper:.3f}", f"{ours:.3f}", verdict, "correlation")


def at_least(source: str, claim: str, paper: Sequence[float], ours: Sequence[float]) -> Claim:
    """By the best of ours."""
    shown = (", ".join(f"{value:.3f}" for value in sorted(side)) for side in (paper, ours))
    verdict = REPRODUCED if max(ours) >= min(paper) else NOT_REPRODUCED
    return Claim(source, claim, next(shown), next(shown), verdict, "at least")


def untestable(source: str, claim: str, paper: str, ours: str) -> Claim:
    return Claim(source, claim, paper, ours, UNTESTABLE, "no data")
