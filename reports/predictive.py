"""Prior and posterior predictive distributions, drawn by ArviZ."""

import warnings
from collections.abc import Mapping

import numpy as np
import xarray as xr
from arviz_plots import plot_ppc_dist
from matplotlib import pyplot
from matplotlib.figure import Figure

from .figures import INK, SKY, WIDTH

_MOST_REPLICATES = 30


def distributions(
    fit: xr.DataTree, group: str, labels: Mapping[str, str], logarithmic: bool = False, of: str = "trials"
) -> Figure:
    """Observed and replicated cumulative distributions of these variables. Missing values are left out."""

    def quantiles(group: str) -> xr.Dataset:
        """They stand for each sample, which makes all samples the same, modest size."""
        samples = fit[group].to_dataset()[list(labels)]
        return (
            samples.quantile(np.linspace(0.005, 0.99, 200), "obs")
            .drop_vars("quantile")
            .rename(quantile="obs")
        )

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN")  # a draw from the prior may time out on every trial
        groups = {name: quantiles(name) for name in ("observed_data", group)}
        sizes = groups[group].sizes
        warnings.filterwarnings("ignore", ".*discrete")  # steps are, and cumulative distributions suit them
        plots = plot_ppc_dist(
            xr.DataTree.from_dict(groups),
            group=group,
            kind="ecdf",
            num_samples=min(_MOST_REPLICATES, sizes["chain"] * sizes["draw"]),
            backend="matplotlib",
            visuals={
                "predictive_dist": {"color": SKY},
                "observed_dist": {"color": INK},
                "title": False,
                "remove_axis": False,
            },
            figure_kwargs={"figsize": (WIDTH, 2.8), "layout": "constrained"},
        )
    figure = plots.viz["figure"].item()
    pyplot.close(figure)  # so that a notebook does not show it
    for axis, label in zip(figure.axes, labels.values(), strict=True):
        axis.set(xlabel=label, ylabel=f"share of {of}")
        if logarithmic:
            axis.set_xscale("log")
            wide = axis.get_xlim()[1] > 30 * axis.get_xlim()[0]
            ticks = np.outer(10 ** np.arange(1, 6), [1, 3] if wide else [1, 2, 3, 5, 7]).ravel()
            ticks = ticks[(ticks >= axis.get_xlim()[0]) & (ticks <= axis.get_xlim()[1])]
            axis.set_xticks(ticks, map(str, ticks))
            axis.minorticks_off()
    return figure
