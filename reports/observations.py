"""The sections of a report on samples."""

import xarray as xr

from .page import Figure, Section
from .predictive import distributions


def sections(fit: xr.DataTree) -> list[Section]:
    labels = {
        "on_ring": "share of a trial's samples on the ring",
        "resultant": "length of their mean direction",
    }
    caption = "The observed cumulative distributions (black) should lie among the replicated ones (blue)."
    return [Section("Predictive checks", [Figure(distributions(fit, labels), caption)])]
