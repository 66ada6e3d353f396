"""The section of every report on what the priors imply, and on how much they matter."""

from collections.abc import Callable

import xarray as xr

from ..data.labels import listing
from ..inference.sensitivity import SENSITIVE, prior_sensitivity
from .page import Block, Figure, Paragraph, Section, Table

TITLE = "Prior checks"


def prior_checks(fit: xr.DataTree, draw: Callable[[xr.DataTree, str], Figure]) -> Section:
    """`draw` shows a group of replicated data beside the observed."""
    if "log_prior" not in fit.children:
        return Section(TITLE, ["This fit holds no prior predictions. Fit it again to get them."])
    caption = (
        "Data simulated from the priors alone (blue) should spread over what is plausible, and take in the "
        "observed (black). If they miss it, the priors do not suit this task: change them with --prior."
    )
    table = prior_sensitivity(fit)
    leaning = table["parameter"][table["diagnosis"] != ""]
    verdict = Paragraph("Strengthening or weakening the priors hardly moves any estimate.")
    if len(leaning):
        advice = "Refit with other priors before you rest a claim on one of these."
        verdict = Paragraph(advice, "warning", f"The priors move the estimates of {listing(leaning, 12)}.")
    shown = table.round(3).set_axis(["Parameter", "Prior", "Likelihood", "Diagnosis"], axis=1)
    method = (
        "Power-scaling sensitivity: how far each posterior shifts as all the population priors, or the "
        f"likelihood, are raised to a power near one. {SENSITIVE} or more counts as sensitive."
    )
    blocks: list[Block] = [Figure(draw(fit, "prior_predictive").figure, caption), verdict]
    return Section(TITLE, [*blocks, Table(shown, method, list(table["diagnosis"] != ""))])
