"""A comparison of fits, in words, as a table and as a plot."""

from pathlib import Path

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..data.export import write_csv
from ..inference import compare as ranking
from ..inference.store import refuse_to_replace
from .figures import BLUE, GREY, VERMILION, panels, style
from .page import Block, Figure, Paragraph, Section, Table, write_page


def compare(
    fits: ranking.Fits,
    *,
    unit: ranking.Unit | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Rank fits of the same data, best first; `seqbayes.inference.compare.compare` explains the columns.

    `fits` are fits or their folders, in a list or by name. `out` is a folder for comparison.csv and
    comparison.html.
    """
    if out is not None and not overwrite:
        refuse_to_replace(Path(out), ["comparison.csv", "comparison.html"])
    table = ranking.compare(fits, unit=unit)
    if out is not None:
        write_comparison(table, Path(out))
    return table


def write_comparison(table: pd.DataFrame, folder: Path) -> None:
    """Write the result of `compare` as comparison.html and comparison.csv."""
    subtitle = f"{len(table)} fits · {table['n'].iloc[0]:,} {table['unit'].iloc[0]}s"
    write_page(folder / "comparison.html", "Comparison of fits", subtitle, [comparison_section(table)])
    write_csv(table, folder / "comparison.csv")


def comparison_section(table: pd.DataFrame, title: str = "Ranking") -> Section:
    """The result of `compare`, for a page."""
    doubts, unit = _doubts(table), table["unit"].iloc[0]
    names = {
        "model": "Model",
        "elpd": "ELPD",
        "elpd_diff": "Difference",
        "diff_se": "SE of difference",
        "p_loo": "Effective parameters",
        "max_k": "Largest Pareto k",
        "heldout_diff": "Held-out difference a trial",
        "heldout_se": "Its SE",
    }
    shown = table.filter(names).rename(columns=names).assign(Note=doubts)
    blocks: list[Block] = [
        Paragraph(conclusion(table), "warning" if (doubts != "").any() else "plain"),
        Table(
            shown,
            f"ELPD sums the log predictive density of each {unit} left out, in nats. Higher is better.",
            list(doubts != ""),
        ),
        Figure(
            comparison_plot(table),
            "Differences from the best fit, with one (thick) and two (thin) standard errors. Orange marks a "
            "fit that has a note in the table.",
        ),
    ]
    return Section(title, blocks)


def conclusion(table: pd.DataFrame) -> str:
    """Which fit predicts best, which cannot be told from it, and what casts doubt on that."""
    best, rest = table.iloc[0], table.iloc[1:]
    close = rest["model"][~ranking.separated(table)]
    margin = (
        f"but the data do not clearly separate it from {', '.join(close)}"
        if len(close)
        else "by more than two standard errors"
    )
    doubts = [
        f"{name}: {doubt}." for name, doubt in zip(table["model"], _doubts(table), strict=True) if doubt
    ]
    caution = ["Treat this ranking with caution.", *doubts] if doubts else []
    lead = f"Leaving out one {best['unit']} at a time, {best['model']} predicts best, {margin}."
    return " ".join([lead, *_held_out_rival(table), *caution])


def _held_out_rival(table: pd.DataFrame) -> list[str]:
    if "heldout_diff" not in table:
        return []
    rival = table.iloc[1:].sort_values("heldout_diff").iloc[-1]
    return [
        f"On the held-out rows its strongest rival, {rival['model']}, differs from it by "
        f"{rival['heldout_diff']:+.3f} nats a trial (SE {rival['heldout_se']:.3f})."
    ]


@style()
def comparison_plot(table: pd.DataFrame) -> matplotlib.figure.Figure:
    """Each fit's distance behind the best, by leaving out and, where there are any, on held-out rows."""
    held_out = "heldout_diff" in table
    figure, axes = panels(1 + held_out, height=0.9 + 0.35 * len(table))
    colours = [VERMILION if doubt else BLUE for doubt in _doubts(table)]
    _differences(axes[0], table["elpd_diff"], table["diff_se"], colours)
    axes[0].set_yticks(range(len(table)), table["model"])
    axes[0].set_xlabel(f"difference in ELPD (nats), leaving out one {table['unit'].iloc[0]} at a time")
    if held_out:
        _differences(axes[1], table["heldout_diff"], table["heldout_se"], colours)
        axes[1].set(yticks=[], xlabel="held-out difference (nats a trial), SE over participants")
    return figure


def _differences(axis: Axes, values: pd.Series, errors: pd.Series, colours: list[str]) -> None:
    rows = np.arange(len(values))
    axis.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    for multiple, width in ((2, 1), (1, 3)):
        axis.hlines(
            rows, values - multiple * errors, values + multiple * errors, colors=colours, linewidth=width
        )
    axis.scatter(values, rows, facecolor="white", edgecolor=colours, linewidth=1.5, zorder=3)
    axis.set_ylim(len(values) - 0.5, -0.5)


def _doubts(table: pd.DataFrame) -> pd.Series:
    def doubt(row: pd.Series) -> str:
        status = [row["status"]] if row["status"] != "converged" else []
        high = (
            [f"Pareto k too high for {row['high_k']:,} of {row['n']:,} {row['unit']}s"]
            if row["high_k"]
            else []
        )
        return "; ".join(status + high)

    return table.apply(doubt, axis="columns")
