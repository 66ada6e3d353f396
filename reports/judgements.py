"""The report's sections on a fit of judgements: weights, confounds, theories and predictive checks."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from ..inference.endorsement_fit import DIFFERENCE
from ..inference.fit import attached, settings_of, table_of
from ..inference.judgement_prediction import fitted_rows, log_odds_of
from ..inference.judgement_table import answer_counts, answer_values
from ..inference.summary import INTERVAL, MAX_R_HAT_INDIVIDUAL
from ..models.endorsement import draw_answers, lay_out
from ..models.string_measures import MEASURES
from .comparison import comparison_section
from .figures import BLUE, GREY, ORANGE, panels
from .page import Block, Bullets, Figure, Paragraph, Section, Table
from .predictive import distributions
from .prior_checks import prior_checks

_S = ["s_forward", "s_backward", "s_average"]
_NOT_MEASURES = ["trial", "heldout", "response", "rating", "yes", "n"]
_CONFOUNDED = 0.7
_CHECK_DRAWS, _BINS = 200, 10


def sections(fit: xr.DataTree) -> list[Section]:
    """The sections particular to judgements."""
    return [*findings(fit), _confounds(fitted_rows(fit)), prior_checks(fit, _by_item), predictive_checks(fit)]


def findings(fit: xr.DataTree) -> list[Section]:
    """The weights and, if they were ranked, the theories."""
    ranked = "theories" in attached(fit, "table")
    return [_weights(fit), *([comparison_section(table_of(fit, "theories"), "Theories")] if ranked else [])]


def _by_item(fit: xr.DataTree, group: str) -> Figure:
    rows, (name,) = fitted_rows(fit), fit[group].data_vars
    members = pd.get_dummies(rows["item"], dtype="f4", sparse=True).sparse.to_coo()
    answers = answer_counts(rows, answer_values(table_of(fit, "scores"))).sum(axis=1) @ members

    def means(values: xr.DataArray) -> xr.Dataset:
        each = values.values.reshape(-1, len(rows)) @ members / answers
        return xr.Dataset({"mean": (values.dims, each.reshape(*values.shape[:-1], -1))})

    items = xr.DataTree.from_dict(
        {each: means(fit[each].to_dataset()[name]) for each in ("observed_data", group)}
    )
    label = "an item's mean rating" if "rating" in rows else "an item's share of yes"
    return Figure(distributions(items, group, {"mean": label}, of="items"))


def _weights(fit: xr.DataTree) -> Section:
    posterior, formula = fit["posterior"], settings_of(fit)["formula"]
    rows = {
        name: (float(draws.mean()), *np.quantile(draws, INTERVAL), float((draws < 0).mean()))
        for name in (*lay_out(formula, fitted_rows(fit), 2).weights, DIFFERENCE)
        if name != "intercept" and (draws := posterior.get(name)) is not None
    }
    opening = f"The model is {formula}. Predictors are centred, so the intercept is that of an average row."
    if not rows:
        return Section("Weights", [opening])
    weights = pd.DataFrame.from_dict(rows, "index", columns=["mean", "lower_95", "upper_95", "negative"])
    adjusted = (
        table_of(fit, "adjusted").set_index("parameter") if "adjusted" in attached(fit, "table") else None
    )
    shown = pd.DataFrame({"Weight": weights.index, "Mean [95% interval]": _estimates(weights)})
    shown["P(below zero)"] = weights["negative"].map("{:.3f}".format)
    blocks: list[Block] = [opening, Bullets([_finding(name, weights, adjusted) for name in weights.index])]
    caption = (
        "Logits a unit of each predictor, which for S is a bit. The S-measure predicts negative weights."
    )
    if adjusted is None:
        caption += " Nothing is adjusted: grammatical and old are absent, constant or in the model."
    else:
        shown = shown.reindex(weights.index.union(adjusted.index, sort=False))
        shown = shown.assign(Weight=shown.index, Adjusted=_estimates(adjusted))
        caption += f" Adjusted values come from a shorter fit that adds {adjusted['adjusted_for'].iloc[0]}."
        if adjusted["r_hat"].max() > MAX_R_HAT_INDIVIDUAL or adjusted["divergences"].any():
            advice = "Add its terms to the formula and fit that model in full."
            blocks.append(Paragraph(advice, "warning", "The adjusted fit did not converge."))
    figure, (axis,) = panels(height=0.9 + 0.4 * len(shown))
    axis.axvline(0, color=GREY, linewidth=0.8)
    for table, shift, colour, label in (
        (weights, -0.12, BLUE, "as fitted"),
        (adjusted, 0.12, ORANGE, "adjusted"),
    ):
        if table is not None:
            y = shown.index.get_indexer(table.index) + shift
            axis.hlines(y, table["lower_95"], table["upper_95"], color=colour)
            axis.plot(table["mean"], y, "o", color=colour, label=label)
    axis.set_yticks(range(len(shown)), shown.index)
    axis.set(ylim=(len(shown) - 0.5, -0.5), xlabel="logits a unit")
    figure.legend(loc="outside right upper")
    return Section("Weights", [*blocks, Table(shown, caption), Figure(figure, "Means and 95% intervals.")])


def _estimates(table: pd.DataFrame) -> pd.Series:
    return table.apply(
        lambda row: f"{row['mean']:.3g} [{row['lower_95']:.3g}, {row['upper_95']:.3g}]", axis=1
    )


def _finding(name: str, weights: pd.DataFrame, adjusted: pd.DataFrame | None) -> str:
    """A sentence that claims a direction only where the 95% interval excludes zero."""

    def direction(table: pd.DataFrame) -> str | None:
        row = table.loc[name]
        return "negative" if row["upper_95"] < 0 else "positive" if row["lower_95"] > 0 else None

    plain = direction(weights)
    text = f"{name} is {plain}" if plain else f"{name} cannot be told from zero"
    if adjusted is None or name not in adjusted.index:
        return f"{text}."
    after, confounds = direction(adjusted), adjusted["adjusted_for"].iloc[0]
    if after == plain:
        return f"{text}, with or without adjusting for {confounds}."
    return (
        f"{text}, but adjusted for {confounds} it {f'is {after}' if after else 'cannot be told from zero'}."
    )


def _confounds(rows: pd.DataFrame) -> Section:
    numbers = rows.drop(columns=_NOT_MEASURES, errors="ignore").select_dtypes("number")
    numbers = numbers[list(dict.fromkeys([*MEASURES, *numbers]))]
    correlations = numbers.loc[:, numbers.std() > 1e-9].corr().filter(_S)
    if correlations.empty:
        return Section("What S is confounded with", ["S does not vary over these strings."])
    strong = (correlations.abs().max(axis=1) >= _CONFOUNDED) & ~correlations.index.isin(_S)
    blocks: list[Block] = []
    if strong.any():
        text = "A weight on S could be an effect of any of these: " + ", ".join(strong.index[strong]) + "."
        blocks.append(Paragraph(text, "warning", f"S correlates {_CONFOUNDED} or more with other measures."))
    shown = correlations.map("{:+.2f}".format, na_action="ignore").rename_axis("Measure").reset_index()
    caption = "Pearson correlations over the fitted rows. Measures that do not vary are left out."
    return Section("What S is confounded with", [*blocks, Table(shown, caption, list(strong))])


def predictive_checks(fit: xr.DataTree) -> Section:
    """Answers simulated with fresh item effects, since an item's own effect would fit it by construction."""
    rows, rng = fitted_rows(fit), np.random.default_rng(settings_of(fit)["seed"])
    values = answer_values(table_of(fit, "scores"))
    counts = answer_counts(rows, values)
    answers, expected, simulated = counts.sum(axis=1), [], []
    for part, eta, gaps in log_odds_of(fit, rows, rng, _CHECK_DRAWS, new_items=True):
        drawn = draw_answers(eta, gaps, answers[part], rng)
        expected.append(eta.mean(axis=0))
        simulated.append((values[drawn] if "rating" in rows else drawn).T.astype(np.float32))
    totals = pd.DataFrame(np.column_stack([counts @ values, np.vstack(simulated)]))
    tenths = pd.Series(np.concatenate(expected)).rank(method="first").sub(1) * _BINS // len(rows)
    unit = "mean rating" if "rating" in rows else "share of yes"
    figure, axes = panels(3 + ("rating" in rows), columns=2 if "rating" in rows else 3, height=3.2)
    groupings = {"Items": rows["item"], "Participants": rows["participant"], "Calibration": tenths}
    for axis, (title, groups) in zip(axes, groupings.items(), strict=False):
        means = totals.groupby(groups).sum().div(pd.Series(answers).groupby(groups).sum(), axis=0).to_numpy()
        _observed_against_predicted(axis, means[:, 0], means[:, 1:], title, unit)
    if "rating" in rows:
        shares = (np.vstack(simulated)[..., None] == values).mean(axis=0)
        axes[3].bar(values, counts.sum(axis=0) / answers.sum(), color=GREY, alpha=0.5)
        axes[3].vlines(values, *np.quantile(shares, INTERVAL, axis=0), color=BLUE, linewidth=3)
        axes[3].set(title="Use of the scale: observed (bars) and predicted", xlabel="rating", xticks=values)
    caption = (
        "Observed against predicted endorsement, with 95% predictive intervals; orange points lie outside "
        "theirs. Predictions use each participant's own weights but not the items' own effects, so the first "
        "panel shows what the predictors alone explain. Calibration groups rows into tenths by prediction."
    )
    blocks: list[Block] = [Figure(figure, caption)]
    if "heldout" in attached(fit, "table"):
        held = table_of(fit, "heldout")["log_density"]
        blocks.append(
            f"The {len(held):,} held-out rows have a mean log probability of {held.mean():.3f} nats."
        )
    return Section("Predictive checks", blocks)


def _observed_against_predicted(
    axis: Axes, observed: np.ndarray, simulated: np.ndarray, title: str, unit: str
) -> None:
    predicted, (low, high) = simulated.mean(axis=1), np.quantile(simulated, INTERVAL, axis=1)
    inside = (low - 1e-6 <= observed) & (observed <= high + 1e-6)
    faint = min(1.0, 8 / np.sqrt(len(observed)))
    axis.axline((predicted[0], predicted[0]), slope=1, color=GREY, linewidth=0.8)
    axis.vlines(predicted, low, high, color=GREY, alpha=0.5 * faint**2, linewidth=1)
    axis.scatter(predicted, observed, 16 * faint, np.where(inside, BLUE, ORANGE), linewidth=0, zorder=3)
    axis.set(
        title=f"{title}: {inside.sum():,} of {len(inside):,} inside",
        xlabel=f"predicted {unit}",
        ylabel="observed",
    )
