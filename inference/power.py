"""The chance that a design detects an effect, or measures a parameter to a given precision."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from ..data.errors import InputError
from ..data.labels import listing, split_items
from .experiment import Experiment, estimates, replicate, tally
from .jobs import Result, Task

MAX_DESIGNS = 100

type Sizes = int | str | Sequence[int | str]


@dataclass(frozen=True)
class Goals:
    """An effect is detected if its 95% interval excludes `null`, on the side of its true value."""

    effect: Mapping[str, float]  # true values
    precision: Mapping[str, float]  # the widest acceptable 95% intervals
    null: float = 0

    def __post_init__(self) -> None:
        if not (self.effect or self.precision):
            raise InputError("State a goal with --effect NAME=VALUE or --precision NAME=WIDTH.")
        if not all(width > 0 for width in self.precision.values()):
            raise InputError("--precision is the width of a 95% interval, so it must be above zero.")

    def check(self, experiment: Experiment, stated: Mapping[str, float]) -> None:
        ranges, known = experiment.ranges, experiment.draw(1, np.random.default_rng(0))[0]
        for option, names, allowed in (
            ("--effect", self.effect, ranges),
            ("--set", stated, ranges),
            ("--precision", self.precision, known),
        ):
            for name in names.keys() - allowed.keys():
                raise InputError(f"{option} {name}: this design estimates {listing(allowed, 60)}.")
        for name, value in {**stated, **self.effect}.items():
            if not ranges[name][0] <= value <= ranges[name][1]:
                raise InputError("{}={:g} must lie between {:g} and {:g}.".format(name, value, *ranges[name]))
        for name in self.effect:
            if name in stated:
                raise InputError(f"{name} has both --effect and --set; choose one.")
            if not ranges[name][0] < self.null < ranges[name][1]:
                raise InputError(
                    f"Every interval of {name} excludes {self.null:g}, whatever the data. Give the value to "
                    "tell it from with --null, or ask for a --precision."
                )

    def met(self, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
        """Each goal in words, its parameter's replicates, and which met it. A failed one met none."""
        for name, value in self.effect.items():
            own = rows[rows["parameter"] == name]
            above, below = own["lower_95"] > self.null, own["upper_95"] < self.null
            found = above if value > self.null else below if value < self.null else above | below
            yield f"tell {name} = {value:g} from {self.null:g}", own, found
        for name, width in self.precision.items():
            own = rows[rows["parameter"] == name]
            yield (
                f"measure {name} within a width of {width:g}",
                own,
                own["upper_95"] - own["lower_95"] <= width,
            )


def sizes_of(sizes: Sizes, option: str) -> list[int]:
    """One number, several, or text with commas between them."""
    items = split_items(map(str, np.atleast_1d(sizes)))
    if not items or not all(item.isdecimal() and int(item) > 0 for item in items):
        raise InputError(f"{option} takes whole numbers above zero, such as 10,20,40.")
    return sorted(set(map(int, items)))


def power_tasks(
    experiments: Mapping[tuple[int, int], Experiment], goals: Goals, stated: Mapping[str, float]
) -> list[Task]:
    for experiment in experiments.values():
        goals.check(experiment, stated)
    return [partial(replicate, each, each, {**stated, **goals.effect}) for each in experiments.values()]


def power_of(
    experiments: Mapping[tuple[int, int], Experiment], goals: Goals, results: Sequence[Sequence[Result]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each design and goal, and the replicates' estimates."""
    table, every = [], []
    for (participants, trials), own in zip(experiments, results, strict=True):
        rows = estimates(own, {**goals.effect, **goals.precision}).drop(columns="rank")
        rows.insert(0, "participants", participants)
        rows.insert(1, "trials", trials)
        every.append(rows)
        for goal, tested, met in goals.met(rows):
            interval = binomtest(int(met.sum()), len(met)).proportion_ci(method="wilson")
            table.append(
                {
                    "participants": participants,
                    "trials": trials,
                    "goal": goal,
                    "power": met.mean(),
                    "mc_error": np.sqrt(met.var(ddof=0) / len(met)),
                    "lower_95": interval.low,
                    "upper_95": interval.high,
                    "mean_width": (tested["upper_95"] - tested["lower_95"]).mean(),
                    **tally(tested["status"]),
                }
            )
    return pd.DataFrame(table), pd.concat(every, ignore_index=True)
