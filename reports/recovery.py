"""The sections of a report on parameter recovery, or on model recovery."""

import numpy as np
import pandas as pd

from ..data.labels import counted, listing
from ..inference.calibration import ALPHA, POINTS, rank_band, rank_counts
from ..inference.experiment import tally
from ..inference.recovery import Recovery
from ..inference.summary import MAX_R_HAT_INDIVIDUAL, MIN_CONTRACTION, MIN_ESS_INDIVIDUAL
from .figures import BLUE, GREY, INK, SKY, VERMILION, panels, small_panels, small_title
from .page import Block, Bullets, Figure, Paragraph, Section, Table

TRADES_OFF = 0.5
ENOUGH = 100  # replicates, below which the bands are too wide to prove much
_MOST_PANELS = 60


def outcome(replicates: pd.DataFrame) -> list[Block]:
    """How many of these replicates, a row each, failed or did not converge."""
    counts = tally(replicates["status"])
    lead = (
        f"Of {counted(counts['replicates'], 'replicate')}, {counts['failed']} failed and "
        f"{counts['unconverged']} did not converge."
    )
    text = (
        "None is dropped: a failed one counts as a miss, and an unconverged one as it stands. Converged "
        f"means R-hat up to {MAX_R_HAT_INDIVIDUAL}, a bulk ESS of {MIN_ESS_INDIVIDUAL} and no divergence."
    )
    if (replicates["status"] == "approximate").any():
        lead = f"Of {counted(counts['replicates'], 'approximate (Laplace) fit')}, {counts['failed']} failed."
        text = "A failed one counts as a miss. The approximation's intervals can be too narrow."
    sound = (replicates["status"] == "converged").all()
    causes = replicates["failure"][replicates["failure"] != ""].value_counts()[:5]
    return [
        Paragraph(text, "good" if sound else "warning", lead),
        *(
            [Bullets([f"{count} failed with {cause}" for cause, count in causes.items()])]
            if len(causes)
            else []
        ),
    ]


def conclusion(table: pd.DataFrame) -> Paragraph:
    """Whether the inference is calibrated, and what the design cannot inform."""
    missed, weak = (
        table["parameter"][wrong]
        for wrong in (~table["calibrated"], ~(table["contraction"] >= MIN_CONTRACTION))
    )
    text = (
        f"This design says little about {listing(weak, 20)}: over half the prior's variance remains."
        if len(weak)
        else "The data remove over half the prior's variance for every parameter."
    )
    if len(missed):
        return Paragraph(text, "bad", f"The intervals are not calibrated for {listing(missed, 20)}.")
    if table["replicates"].iloc[0] < ENOUGH:
        lead = f"No miscalibration shows, but it takes {ENOUGH} replicates or more to test for it."
        return Paragraph(text, "warning", lead)
    return Paragraph(text, "good", "Coverage and ranks are inside their bands for every parameter.")


def recovery_table(table: pd.DataFrame) -> Table:
    doubts = pd.DataFrame(
        {"not calibrated": ~table["calibrated"], "mostly its prior": table["contraction"] < MIN_CONTRACTION}
    )
    notes = ["; ".join(doubts.columns[row]) for row in doubts.to_numpy()]
    shown = pd.DataFrame(
        {
            "Parameter": table["parameter"],
            "Bias": table["bias"],
            "RMSE": table["rmse"],
            "Correlation": table["correlation"].map("{:.2f}".format, na_action="ignore"),
            "Contraction": table["contraction"].clip(0, 1).map("{:.0%}".format, na_action="ignore"),
            "90% coverage": table["coverage_90"].map("{:.1%}".format),
            "Ranks uniform": table["ranks_uniform"],
            "Note": notes,
        }
    )
    low, high = table[["coverage_low", "coverage_high"]].iloc[0]
    caption = (
        "Estimates are posterior means. Contraction is one minus the posterior's variance over the prior's. "
        f"Coverage should lie from {low:.1%} to {high:.1%}; "
        f"right inference passes every check here {1 - ALPHA:.0%} of the time."
    )
    if table["parameter"].str.endswith("_participant").any():
        caption += " A name that ends in _participant is the first participant's own value."
    return Table(shown, caption, [note != "" for note in notes])


def truth_figure(rows: pd.DataFrame) -> Figure:
    groups = list(rows.dropna(subset="mean").groupby("parameter", sort=False))[:_MOST_PANELS]
    figure, axes = small_panels(len(groups), height=2.3, labels=("true value", "estimate"))
    for axis, (name, group) in zip(axes, groups, strict=True):
        doubtful = group["status"] == "not converged"
        axis.vlines(group["truth"], group["lower_90"], group["upper_90"], color=SKY, linewidth=0.6, alpha=0.6)
        axis.plot(group["truth"][~doubtful], group["mean"][~doubtful], "o", color=BLUE, markersize=2.5, mew=0)
        axis.plot(group["truth"][doubtful], group["mean"][doubtful], "x", color=VERMILION, markersize=4)
        axis.axline((group["truth"].mean(),) * 2, slope=1, color=INK, linewidth=0.7)
        axis.locator_params(nbins=4)
        small_title(axis, str(name))
    caption = (
        "True value (across) against posterior mean and 90% interval (up). Points near the line are "
        "recovered, and a flat cloud is the prior. Orange crosses did not converge."
    )
    return Figure(figure, caption)


def rank_figure(recovery: Recovery) -> Figure:
    groups = list(recovery.replicates.dropna(subset="rank").groupby("parameter", sort=False))[:_MOST_PANELS]
    count, uniform = len(groups[0][1]), recovery.table.set_index("parameter")["ranks_uniform"]
    band = rank_band(count, len(uniform)) / count - POINTS
    figure, axes = small_panels(len(groups), height=1.8, labels=("rank, as a share", "excess"))
    for axis, (name, group) in zip(axes, groups, strict=True):
        axis.fill_between(POINTS, *band, color=GREY, alpha=0.35, linewidth=0)
        excess = rank_counts(group["rank"].to_numpy()) / count - POINTS
        axis.plot(POINTS, excess, color=BLUE if uniform[name] else VERMILION)
        axis.locator_params(nbins=4)
        small_title(axis, str(name) if uniform[name] else f"{name}\n(outside its band)")
    caption = (
        "The rank of the true value among its posterior draws (across), and how far the ranks' cumulative "
        "share exceeds a uniform one (up). It should stay in the grey band. A hump or a dip is a bias; a "
        "hump and then a dip means that intervals are too narrow."
    )
    return Figure(figure, caption)


def recovery_sections(recovery: Recovery, description: str) -> list[Section]:
    opening = f"{description} Each replicate draws true values from the prior, simulates, and fits."
    first = recovery.replicates.drop_duplicates("replicate")
    if (first["status"] == "failed").all():
        return [Section("Recovery", [opening, *outcome(first)])]
    strong = recovery.tradeoffs[recovery.tradeoffs["correlation"].abs() >= TRADES_OFF]
    caption = (
        "The mean rank correlation within a posterior. The data tell such a pair apart poorly: interpret the "
        "two together, or fix one with --set."
    )
    trades = Table(strong.set_axis(["Parameter", "Trades off with", "Correlation"], axis=1), caption)
    return [
        Section(
            "Recovery", [opening, conclusion(recovery.table), *outcome(first), recovery_table(recovery.table)]
        ),
        Section("Truth against estimate", [truth_figure(recovery.replicates)]),
        Section("Calibration", [rank_figure(recovery)]),
        Section("Trade-offs", [trades if len(strong) else f"No pair correlates by {TRADES_OFF} or more."]),
    ]


def confusion_sections(table: pd.DataFrame, contests: pd.DataFrame, description: str) -> list[Section]:
    shares = table[[f"picked {name}" for name in table["theory"]]].to_numpy()
    figure, (axis,) = panels(height=1.2 + 0.45 * len(table))
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        axis.text(
            column, row, f"{share:.0%}", ha="center", va="center", color="white" if share > 0.6 else INK
        )
    axis.set_xticks(range(len(table)), table["theory"])
    axis.set_yticks(range(len(table)), table["theory"])
    axis.set(xlabel="theory that compare picked", ylabel="theory that made the data")
    names = {
        "theory": "Made the data",
        "recovered": "Picked",
        "mc_error": "Monte Carlo error",
        "clearly_right": "Clearly picked",
        "clearly_wrong": "Another clearly picked",
        "failed": "Failed",
        "unconverged": "Not converged",
    }
    caption = (
        "Shares of the replicates. A pick is clear if it leads every rival by two standard errors and 4 "
        "nats. A theory that is a special case of another is seldom picked clearly."
    )
    blocks: list[Block] = [
        f"{description} Each replicate simulates one theory from its prior, fits them all, and ranks them.",
        *outcome(contests),
        Figure(figure, "A design that tells the theories apart has a dark diagonal."),
        Table(table[list(names)].rename(columns=names), caption),
    ]
    return [Section("Model recovery", blocks)]
