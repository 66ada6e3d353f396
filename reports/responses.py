"""The sections of a report on responses."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from ..inference.effects import information_effects, outcomes
from ..inference.fit import settings_of, table_of
from .figures import BLUE, GREY, INK, SKY, panels
from .page import Block, Figure, Paragraph, Section, Table
from .predictive import distributions
from .prior_checks import prior_checks

QUANTILES = (0.1, 0.5, 0.9)
FAST_FORM_LIMIT = 0.03
_MOST_LABELS = 24


def sections(fit: xr.DataTree) -> list[Section]:
    return [
        prior_checks(fit, _overall),
        predictive_checks(fit),
        Section("Surprisal and entropy", effects(fit)),
        Section("Learning", _learning(fit) if settings_of(fit)["grammar"] == "learned" else []),
    ]


def predictive_checks(fit: xr.DataTree) -> Section:
    trials, time, error = outcomes(fit)
    unit = "ms" if "rt_ms" in trials else "steps"
    checks: list[Block] = [*_source(fit), _overall(fit, "posterior_predictive")]
    checks += _by_group(fit, trials, time, error, unit)
    if trials["participant"].nunique() > 1:
        checks.append(_by_participant(trials, time, error, unit))
    return Section("Predictive checks", checks)


def _source(fit: xr.DataTree) -> list[Block]:
    if "fast_form_error" not in fit.attrs:
        return ["The model is the regression. Replicated data are drawn from it at posterior draws."]
    error = float(fit.attrs["fast_form_error"])
    text = (
        "Replicated data come from the full simulator, sample by sample, at posterior draws. Sampling used a "
        f"fast form of the likelihood, whose total variation from the reference there is {error:.3f}."
    )
    if error <= FAST_FORM_LIMIT:
        return [text]
    return [Paragraph(text, "bad", "The fast likelihood is inexact here, so the estimates may be biased.")]


def _overall(fit: xr.DataTree, group: str) -> Figure:
    names = {
        "rt_ms": "response time (ms)",
        "onset_steps": "onset (steps)",
        "arrival_steps": "arrival (steps)",
    }
    shown = {name: label for name, label in names.items() if name in fit["observed_data"]}
    caption = "The observed cumulative distribution (black) should lie among the replicated ones (blue)."
    return Figure(distributions(fit, group, shown, logarithmic="rt_ms" in shown), caption)


def _statistics(groups: pd.Series, time: np.ndarray, error: np.ndarray) -> tuple[pd.Index, np.ndarray]:
    """[statistic, group, 1 + replicate] the quantiles of time, then the percentage of errors."""
    times, errors = (pd.DataFrame(values.T).groupby(groups, observed=True) for values in (time, 100 * error))
    tables = [*(times.quantile(level) for level in QUANTILES), errors.mean()]
    return tables[0].index, np.stack([table.to_numpy() for table in tables])


def _bands(values: np.ndarray) -> np.ndarray:
    """[3, group] the replicates' 2.5%, 50% and 97.5% points."""
    return pd.DataFrame(values[:, 1:].T).quantile([0.025, 0.5, 0.975]).to_numpy()


def _compare(axis: Axes, values: np.ndarray) -> np.ndarray:
    """Draw [group, 1 + replicate] values, and say which observed ones lie within their bars."""
    (low, _, high), place = _bands(values), np.arange(len(values))
    axis.vlines(place, low, high, color=SKY, linewidth=min(9, 110 / len(values)))
    axis.plot(place, values[:, 0], "o", color=INK, markersize=3.5)
    return ((low <= values[:, 0]) & (values[:, 0] <= high))[~np.isnan(values[:, 0])]


def _groupings(fit: xr.DataTree, trials: pd.DataFrame) -> dict[str, pd.Series]:
    groupings = {}
    if trials["previous"].notna().any():
        pairs = trials["previous"] + "→" + trials["target"]
        few = pairs.nunique() <= _MOST_LABELS and trials["grammar_index"].nunique() == 1
        groupings["transition" if few else "previous target"] = pairs if few else trials["previous"]
    for measure in ("surprisal", "entropy"):
        bits = pd.Series(fit["constant_data"][measure].values).astype(float).round(2)
        if bits.nunique() > 7:
            bits = bits.groupby(pd.qcut(bits, 6, duplicates="drop"), observed=True).transform("mean").round(2)
        groupings[f"{measure} (bits)"] = bits
    return groupings


def _by_group(
    fit: xr.DataTree, trials: pd.DataFrame, time: np.ndarray, error: np.ndarray, unit: str
) -> list[Block]:
    groupings, has_errors = _groupings(fit, trials), "choices" in fit.attrs["outcome"]
    figure, axes = panels(len(groupings) * (1 + has_errors), len(groupings))
    inside = []
    for index, (name, groups) in enumerate(groupings.items()):
        labels, values = _statistics(groups, time, error)
        for axis, rows, label in zip(
            axes[index :: len(groupings)],
            (values[:-1], values[-1:]),
            (f"time ({unit})", "errors (%)"),
            strict=False,
        ):
            inside += [_compare(axis, row) for row in rows]
            axis.set_xticks(
                range(len(labels)), [str(text)[:14] for text in labels], rotation=90 * (len(labels) > 7)
            )
            axis.set(xlabel=name, ylabel=label, xlim=(-0.6, len(labels) - 0.4))
    share = np.concatenate(inside).mean()
    caption = (
        "Observed (dots) and the middle 95% of the replicates (bars): the 10th, 50th and 90th percentiles "
        f"of time{', and errors' * has_errors}. {share:.0%} of the dots lie within their bars; a true model "
        "would give about 90%."
    )
    blocks: list[Block] = [Figure(figure, caption)]
    if (late := trials["timed_out"].mean()) > 0:
        predicted = float(fit["posterior_predictive"]["timed_out"].mean())
        blocks.append(f"{late:.1%} of trials timed out, and {predicted:.1%} of the replicated ones.")
    return blocks


def _by_participant(trials: pd.DataFrame, time: np.ndarray, error: np.ndarray, unit: str) -> Figure:
    _, values = _statistics(trials["participant"], time, error)
    shown = {
        f"median time ({unit})": values[1],
        f"90th percentile ({unit})": values[2],
        "errors (%)": values[3],
    }
    shown = {label: rows for label, rows in shown.items() if not np.isnan(rows[:, 0]).all()}
    figure, axes = panels(len(shown))
    for axis, (label, rows) in zip(axes, shown.items(), strict=True):
        low, middle, high = _bands(rows)
        axis.vlines(rows[:, 0], low, high, color=SKY)
        axis.plot(rows[:, 0], middle, "o", color=BLUE, markersize=3)
        axis.axline((np.nanmean(rows[:, 0]),) * 2, slope=1, color=GREY, linewidth=0.8)
        axis.set(title=label, xlabel="observed", ylabel="replicated")
    return Figure(figure, "One dot a participant, with the middle 95% of the replicates.")


def effects(fit: xr.DataTree) -> list[Block]:
    table = information_effects(fit)
    if table.empty:
        return [
            "In this design surprisal and entropy do not vary apart from each other and the effects on time."
        ]
    sentences = [
        f"{row.measure.capitalize()} changes time by {row.observed:+.1f} {row.unit} (SE {row.se:.1f}). "
        f"The model gives {row.predicted:+.1f}, {'which matches' if row.matched else 'which does not match'}."
        for row in table.itertuples()
    ]
    names = ["Measure", "Unit", "Observed", "SE", "Predicted", "SD over replicates", "Within two SDs"]
    caption = (
        "The mean slope of correct times on each measure, holding the other and the effects on time fixed. "
        "Surprisal and entropy are the grammar's, or for a learned grammar the fitted observer's."
    )
    return [" ".join(sentences), Table(table.set_axis(names, axis=1), caption, list(~table["matched"]))]


def _learning(fit: xr.DataTree) -> list[Block]:
    table = table_of(fit, "regressors").dropna(subset="surprisal")
    number = table.groupby("participant").cumcount()
    width = max(10, (number.max() + 1) // 25)
    curves = (
        table.groupby(["participant", number // width * width + width / 2])["surprisal"].mean().unstack(0)
    )
    figure, (axis,) = panels()
    axis.plot(curves, color=SKY, linewidth=0.5, alpha=0.6)
    axis.plot(curves.mean(axis=1), color=BLUE, linewidth=2)
    axis.axhline(np.log2(table.filter(like="prior_").shape[1]), color=GREY, linestyle="--")
    axis.set(xlabel="trial", ylabel="surprisal (bits)")
    caption = "The fitted observer's surprisal: each participant, their mean, and a guess's (dashed)."
    return [Figure(figure, caption)]
