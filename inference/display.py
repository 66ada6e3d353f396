"""How a fit prints, at the prompt and in a notebook."""

import html

import pandas as pd
import xarray as xr

from .summary import cautions, summary, verdict


class Fit(xr.DataTree):
    """A DataTree that opens with its verdict and its population parameters."""

    __slots__ = ()

    def _overview(self) -> tuple[str, pd.DataFrame]:
        table = summary(self)
        rows = table[table["level"] == "population"].set_index("parameter")
        shown = rows[["mean", "sd", "lower_95", "upper_95"]].map("{:.3g}".format).assign(note=cautions(rows))
        return f"A fit of {self.attrs['kind']}. {verdict(self, table)}", shown.rename_axis(None)

    @property
    def _whole(self) -> bool:  # what ArviZ or xarray cuts from a fit keeps its class
        groups = {"posterior", "sample_stats"} <= set(self.children)
        return (
            groups and {"kind", "method", "settings"} <= set(self.attrs) and "draw" in self["posterior"].dims
        )

    def __repr__(self) -> str:  # type: ignore[override]  # as DataTree's own is
        if not self._whole:
            return super().__repr__()
        text, table = self._overview()
        return f"{text}\n\n{table.to_string()}\n\nGroups: {', '.join(self.children)}"

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str:
        if not self._whole:
            return super()._repr_html_()
        text, table = self._overview()
        groups = f"<details><summary>Groups</summary>{super()._repr_html_()}</details>"
        return f"<p>{html.escape(text)}</p>{table.to_html(border=0)}{groups}"


def printable(fit: xr.DataTree) -> xr.DataTree:
    """The same tree, as a `Fit`."""
    fit.__class__ = Fit
    return fit
