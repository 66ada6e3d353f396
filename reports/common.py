"""The sections that every fit's report has. One with nothing to say has no blocks, and is not shown."""

import json

import pandas as pd
import xarray as xr

from ..inference.fit import notes_of, settings_of, versions_of
from ..inference.summary import MIN_CONTRACTION, cautions, parameter_draws, verdict
from .figures import participant_values, prior_and_posterior, traces
from .page import Block, Bullets, Figure, Paragraph, Section, Table, format_cell

_MOST_PANELS = 60


def subtitle(fit: xr.DataTree) -> str:
    """The size of the study and how it was fitted."""
    sizes = {dim: size for group in fit.children.values() for dim, size in group.sizes.items()}
    counts = [
        f"{sizes[dim]:,} {noun}{'s' * (sizes[dim] != 1)}"
        for dim, noun in (("participant", "participant"), ("item", "item"), ("obs", "observation"))
        if dim in sizes
    ]
    method = "Laplace approximation" if fit.attrs["method"] == "laplace" else "NUTS"
    return " · ".join([*counts, method])


def convergence(fit: xr.DataTree, table: pd.DataFrame) -> Section:
    """The verdict and, where it is bad, the chains of the worst parameters."""
    outcome = verdict(fit, table)
    text, lead = " ".join(outcome.details), outcome.headline
    if outcome.status != "not converged":
        return Section(
            "Convergence", [Paragraph(text, "good" if outcome.status == "converged" else "warning", lead)]
        )
    worst = table[table["level"] != "fixed"].sort_values(["converged", "r_hat"], ascending=[True, False])[:3]
    draws = {
        row.parameter: parameter_draws(fit, "posterior", row.level)[row.parameter]
        for row in worst.itertuples()
    }
    caption = "The parameters that mixed worst, one colour a chain. Sound chains overlap and have no trend."
    return Section("Convergence", [Paragraph(text, "bad", lead), Figure(traces(draws), caption)])


def data(fit: xr.DataTree) -> Section:
    """How the data were understood, and which rows were left out."""
    notes = notes_of(fit)
    return Section("Data", [Bullets(notes)] if notes else [])


def parameters(table: pd.DataFrame) -> Section:
    """The population parameters, each with any reason to doubt its number."""
    rows = table[table["level"].isin(["population", "fixed"])]
    doubts = cautions(rows)
    shown = pd.DataFrame(
        {
            "Parameter": rows["parameter"],
            "Mean": rows["mean"],
            "SD": rows["sd"].mask(rows["level"] == "fixed"),
            "2.5%": rows["lower_95"],
            "97.5%": rows["upper_95"],
            "Bulk ESS": rows["ess_bulk"],
            "R-hat": rows["r_hat"].map("{:.3f}".format, na_action="ignore"),
            "Contraction": rows["contraction"].clip(0, 1).map("{:.0%}".format, na_action="ignore"),
            "Note": doubts.mask(rows["level"] == "fixed", "fixed"),
        }
    ).dropna(axis="columns", how="all")
    caption = (
        "Contraction is the share of the prior's uncertainty that the data removed. Under "
        f"{MIN_CONTRACTION:.0%}, the estimate depends heavily on the prior."
    )
    return Section("Parameters", [Table(shown, caption, list(doubts != ""))])


def priors(fit: xr.DataTree, table: pd.DataFrame) -> Section:
    """Each population parameter's prior beside its posterior."""
    everything = parameter_draws(fit, "posterior", "population")
    posterior = dict(list(everything.items())[:_MOST_PANELS])
    if not posterior:
        return Section("Priors and posteriors", [])
    doubts = cautions(table[table["level"] == "population"].set_index("parameter"))
    figure = prior_and_posterior(parameter_draws(fit, "prior", "population"), posterior, doubts.to_dict())
    caption = (
        "Prior (grey) and posterior (blue; orange where in doubt), each scaled to the same height. Where the "
        "two look alike, the data said little about that parameter."
    )
    if len(everything) > len(posterior):
        caption += f" These are the first {len(posterior)} of {len(everything):,} parameters."
    return Section("Priors and posteriors", [Figure(figure, caption)])


def participants(table: pd.DataFrame) -> Section:
    """Every participant's values, as a plot and as a table."""
    rows = table[table["level"] == "participant"]
    if rows.empty:
        return Section("Participants", [])
    parts = rows["parameter"].str.extract(r"(?s)^(?P<name>.+?)(?:_participant)?\[(?P<who>.*)\]$")
    rows = rows.assign(name=parts["name"], who=parts["who"], doubtful=~rows["converged"].fillna(True))
    cells = rows["mean"].map(format_cell) + " ± " + rows["sd"].map(format_cell)
    cells += rows["doubtful"].map({True: " (not converged)", False: ""})
    wide = rows.assign(cell=cells).pivot(index="who", columns="name", values="cell")
    wide = wide.loc[rows["who"].unique(), rows["name"].unique()].rename_axis("Participant").reset_index()
    flagged = rows.groupby("who", sort=False)["doubtful"].any()
    population = table[table["level"] == "population"].set_index("parameter")["median"].to_dict()
    blocks: list[Block] = [
        Figure(
            participant_values(rows, population),
            "Each participant's median and 95% interval, sorted within each panel; orange crosses did not "
            "converge. The dashed line is the population value, toward which partial pooling draws them.",
        ),
        Table(wide, "Mean ± SD. The fit's summary.csv has intervals and diagnostics.", list(flagged)),
    ]
    return Section("Participants", blocks)


def provenance(fit: xr.DataTree) -> Section:
    """What is needed to repeat the fit."""
    values = {key: json.dumps(value, ensure_ascii=False) for key, value in settings_of(fit).items()}
    versions = ", ".join(f"{name} {version}" for name, version in versions_of(fit).items())
    command = f"seqbayes fit {fit.attrs['kind']} --settings settings.toml --out again"
    table = pd.DataFrame({"Setting": list(values), "Value": list(values.values())})
    return Section(
        "Settings and versions",
        [Table(table, f"To repeat this fit, run in its folder: {command}"), f"Made with {versions}."],
    )
