"""The sections of a report on samples."""

import xarray as xr

from .page import Figure, Section
from .predictive import distributions
from .prior_checks import prior_checks


def _overall(fit: xr.DataTree, group: str) -> Figure:
    labels = {
        "on_ring": "share of a trial's samples on the ring",
        "resultant": "length of their mean direction",
    }
    caption = "The observed cumulative distributions (black) should lie among the replicated ones (blue)."
    return Figure(distributions(fit, group, labels), caption)


def sections(fit: xr.DataTree) -> list[Section]:
    return [
        prior_checks(fit, _overall),
        Section("Predictive checks", [_overall(fit, "posterior_predictive")]),
    ]
