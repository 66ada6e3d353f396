"""The style of every plot, and the plots that all fits share.

Draw inside `style()`, where labels are never read as mathtext; `report` calls each kind's sections there.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from scipy.ndimage import gaussian_filter1d

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
PALETTE = BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
)  # fmt: skip
INK, GREY = "#1f2933", "#9aa5b1"
WIDTH, DPI = 9.6, 130  # the page's column in inches, and the pixels in one


@contextmanager
def style() -> Iterator[None]:
    """The reports' look, for the length of a `with` statement. Also a decorator."""
    with mpl.rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "axes.formatter.use_mathtext": False,
            "font.size": 9,
            "axes.titlesize": 9.5,
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": GREY,
            "xtick.color": GREY,
            "ytick.color": GREY,
            "xtick.labelcolor": INK,
            "ytick.labelcolor": INK,
            "text.color": INK,
            "axes.labelcolor": INK,
            "legend.frameon": False,
        }
    ):
        yield


def panels(count: int = 1, columns: int = 3, height: float = 2.8) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page with `count` axes, in rows that are `height` inches tall."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, height * rows), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def prior_and_posterior(
    prior: Mapping[str, np.ndarray], posterior: Mapping[str, np.ndarray], doubts: Mapping[str, str]
) -> Figure:
    """One panel a parameter. Its range leaves out the prior's far tails, so that the posterior shows."""
    figure, axes = small_panels(len(posterior), height=1.45)
    for axis, (name, draws) in zip(axes, posterior.items(), strict=True):
        limits = np.nanquantile(draws, [0.001, 0.999])
        if name in prior:
            reach = 8 * np.ptp(limits)
            bulk = np.clip(np.nanquantile(prior[name], [0.02, 0.95]), limits[0] - reach, limits[1] + reach)
            limits = np.array([min(limits[0], bulk[0]), max(limits[1], bulk[1])])
            _density(axis, prior[name], limits, color=GREY, alpha=0.45)
        _density(axis, draws, limits, color=ORANGE if doubts[name] else BLUE, alpha=0.8)
        small_title(axis, f"{name}\n({doubts[name]})" if doubts[name] else name)
        axis.set(yticks=[], ylim=(0, 1.05))
        axis.spines["left"].set_visible(False)
        axis.locator_params(axis="x", nbins=4)
    return figure


def participant_values(rows: pd.DataFrame, population: Mapping[str, float]) -> Figure:
    """One panel for each `name` among the rows of a summary, with the participants in order of size."""
    groups = rows.sort_values("median").groupby("name")
    figure, axes = small_panels(groups.ngroups, height=1.8)
    for axis, name in zip(axes, rows["name"].unique(), strict=True):
        group = groups.get_group(name)
        rank, doubtful = np.arange(len(group)), group["doubtful"].to_numpy(bool)
        width = min(2.0, 90 / len(group))
        axis.vlines(rank, group["lower_95"], group["upper_95"], color=SKY, linewidth=width)
        axis.plot(rank[~doubtful], group["median"][~doubtful], "o", color=BLUE, markersize=1 + width, mew=0)
        axis.plot(rank[doubtful], group["median"][doubtful], "x", color=VERMILION, markersize=4)
        if name in population:
            axis.axhline(population[name], color=INK, linestyle="--", linewidth=0.8)
        small_title(axis, name)
        axis.set_xticks([])
        axis.locator_params(axis="y", nbins=4)
    return figure


def traces(draws: Mapping[str, np.ndarray]) -> Figure:
    """Each parameter's (chain, draw) values in the order drawn."""
    figure, axes = panels(len(draws), height=2.0)
    for axis, (name, values) in zip(axes, draws.items(), strict=True):
        axis.plot(values.T, linewidth=0.5, alpha=0.8)
        axis.set(title=name, xlabel="draw")
    return figure


def small_panels(
    count: int, height: float, labels: tuple[str, str] | None = None
) -> tuple[Figure, list[Axes]]:
    """Like `panels`, four across, with fixed margins: solving a layout would double the time to draw."""
    columns = min(4, max(count, 3))
    rows = math.ceil(count / columns)
    total = height * rows
    figure = Figure(figsize=(WIDTH, total))
    margins = {"left": 0.055, "right": 0.98, "top": 1 - 0.38 / total, "bottom": 0.27 / total}
    if labels:  # across and up, for all the panels
        margins |= {"left": 0.08, "bottom": 0.5 / total}
        figure.supxlabel(labels[0], y=0.04 / total, fontsize=9)
        figure.supylabel(labels[1], x=0.005, fontsize=9)
    grid = figure.add_gridspec(rows, columns, wspace=0.3, hspace=0.65 / (height - 0.65), **margins)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def small_title(axis: Axes, text: str) -> None:
    axis.set_title(text, y=1, fontsize=9 if max(map(len, text.splitlines())) < 32 else 7)


def _density(axis: Axes, draws: np.ndarray, limits: np.ndarray, *, color: str, alpha: float) -> None:
    """A histogram smoothed by Silverman's rule and reflected at the draws' ends, with a peak of 1."""
    draws = draws[np.isfinite(draws)]
    low, high = max(limits[0], draws.min(initial=np.inf)), min(limits[1], draws.max(initial=-np.inf))
    if low == high:
        axis.axvline(low, color=color, alpha=alpha)
    if not low < high:
        return
    spread = np.ptp(np.quantile(draws, [0.25, 0.75])) / 1.35 or high - low
    counts, edges = np.histogram(draws, 200, (low, high))
    bandwidth = min(spread * draws.size**-0.2 / (edges[1] - edges[0]), len(counts))
    height = gaussian_filter1d(counts.astype(float), bandwidth, mode="reflect")
    axis.fill_between(
        np.linspace(low, high, 200), height / (height.max() or 1), color=color, alpha=alpha, lw=0
    )
