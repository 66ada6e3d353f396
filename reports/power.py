"""The section of a report on power."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd

from .figures import GREY, panels
from .page import Block, Figure, Section, Table
from .recovery import outcome

USUAL = 0.8


def power_figure(table: pd.DataFrame) -> Figure:
    across, lines = ("participants", "trials")[:: 1 if table["participants"].nunique() > 1 else -1]
    figure, axes = panels(table["goal"].nunique(), columns=2, height=3.2)
    for axis, (goal, own) in zip(axes, table.groupby("goal", sort=False), strict=True):
        axis.axhline(USUAL, color=GREY, linestyle="--", linewidth=0.8)
        for (size, rows), marker in zip(own.groupby(lines), cycle("os^Dv")):
            errors = (rows[["lower_95", "upper_95"]].T - rows["power"]).abs()
            label = f"{size:,} {lines.removesuffix('s' * (size == 1))}"
            axis.errorbar(rows[across], rows["power"], errors, marker=marker, capsize=3, label=label)
        axis.set(title=goal, xlabel=across, ylabel="chance of success", ylim=(-0.03, 1.03))
        axis.set_xticks(own[across].unique())
        axis.legend()
    return Figure(figure, f"Bars are 95% intervals of the Monte Carlo error. The dashed line is {USUAL:.0%}.")


def power_sections(
    table: pd.DataFrame, replicates: pd.DataFrame, description: str, truth: Mapping[str, float]
) -> list[Section]:
    names = {
        "participants": "Participants",
        "trials": "Trials each",
        "goal": "Goal",
        "power": "Chance",
        "mc_error": "Monte Carlo error",
        "interval": "95% interval",
        "mean_width": "Mean width of a fit's interval",
        "failed": "Failed",
        "unconverged": "Not converged",
    }
    caption = "An effect is detected when its 95% interval lies wholly on the true side of the null value."
    shown = table.assign(interval=table.apply("{0.lower_95:.2f} to {0.upper_95:.2f}".format, axis=1))
    blocks: list[Block] = [
        f"The largest design: {description}",
        *outcome(replicates.drop_duplicates(["participants", "trials", "replicate"])),
        power_figure(table),
        Table(shown[list(names)].rename(columns=names), caption),
    ]
    assumed = pd.DataFrame({"Parameter": list(truth), "True value": list(truth.values())})
    advice = "Every one is estimated in each fit. Power depends on them, so give your own with --set."
    return [Section("Power", blocks), Section("Assumed values", [Table(assumed, advice)])]
