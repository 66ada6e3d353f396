"""A fit on disk: writing its folder and opening it again.

`inference.fit` builds the DataTree and reads from it; `inference.claim` guards a folder during sampling.
"""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w
import xarray as xr

from ..data.errors import InputError
from ..data.export import write_bytes, write_csv
from .display import printable
from .fit import FORMAT_VERSION, KINDS, attached, file_of, settings_of, table_of
from .summary import summary

POSTERIOR, REPORT, STAGING = "posterior.nc", "report.html", ".seqbayes-saving-"
ALWAYS_WRITTEN = (POSTERIOR, REPORT, "summary.csv", "settings.toml")
MAX_BYTES = 16e9

type FitOrFolder = xr.DataTree | str | Path


def save_fit(fit: xr.DataTree, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write the fit's folder, all but its report.

    Every file is complete before any is moved into place, and posterior.nc moves last. With `overwrite`,
    the files of an earlier fit go; other files in the folder stay.
    """
    folder, names = Path(out), file_names(fit)
    if not overwrite:
        refuse_to_replace(folder, names)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING, dir=folder) as temporary:
        staged = Path(temporary)
        fit.to_netcdf(staged / POSTERIOR, engine="h5netcdf")
        with (staged / POSTERIOR).open("rb+") as stream:
            os.fsync(stream)
        write_csv(summary(fit), staged / "summary.csv")
        write_bytes(tomli_w.dumps(settings_of(fit)).encode(), staged / "settings.toml")
        for name in attached(fit, "table"):
            write_csv(table_of(fit, name), staged / f"{name}.csv")
        for name in attached(fit, "file"):
            write_bytes(file_of(fit, name), staged / name)
        for name in {REPORT} | (_earlier_files(folder) - names):
            (folder / name).unlink(missing_ok=True)
        for path in sorted(staged.iterdir(), key=lambda path: path.name == POSTERIOR):
            path.replace(folder / path.name)
    return folder


def load_fit(path: str | Path) -> xr.DataTree:
    """Read a fit, from its folder or its posterior.nc, into memory. Runs no code from the file."""
    with open_fit(path) as fit:
        if fit.nbytes > MAX_BYTES:
            raise InputError(
                f"{path} holds {fit.nbytes / 1e9:.0f} GB; the limit is {MAX_BYTES / 1e9:.0f} GB."
            )
        return fit.load()


def open_fit(path: str | Path) -> xr.DataTree:
    """Like `load_fit`, but arrays are read when used. Close it, or use it in a `with` statement."""
    file = Path(path) / POSTERIOR if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"{path} is not a fit: {file} does not exist.")
    try:
        fit = xr.open_datatree(file, engine="h5netcdf", cache=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{file} is damaged or is not a fit: {error}") from error
    if problem := _unreadable(fit.attrs):
        fit.close()
        raise InputError(f"{file} {problem}.")
    return printable(fit)


def as_fit(fit: FitOrFolder, kind: str | None = None) -> xr.DataTree:
    """The fit itself, or the one in that folder, refused if it is of another `kind`."""
    fit = fit if isinstance(fit, xr.DataTree) else load_fit(fit)
    if kind not in (None, fit.attrs["kind"]):
        raise InputError(f"This is a fit of {fit.attrs['kind']}, not of {kind}.")
    return fit


def refuse_to_replace(folder: Path, names: Iterable[str]) -> None:
    """Raise if `folder` already has a file of one of these names."""
    if taken := sorted(name for name in names if (folder / name).exists()):
        held = "a fit" if POSTERIOR in taken else ", ".join(taken)
        raise InputError(
            f"{folder} already holds {held}. Choose another folder, or pass --overwrite (overwrite=True) "
            "to replace that."
        )


def _unreadable(attrs: dict[Any, Any]) -> str | None:
    stored = str(attrs.get("format_version"))
    if stored.isdecimal() and int(stored) > FORMAT_VERSION:
        return f"has format version {stored} and this seqbayes reads up to {FORMAT_VERSION}; upgrade seqbayes"
    if not stored.isdecimal() or str(attrs.get("kind")) not in KINDS:
        return "is a netCDF file but not a seqbayes fit"
    return None


def file_names(fit: xr.DataTree) -> set[str]:
    """The files that make up this fit's folder."""
    names = {*ALWAYS_WRITTEN, *(f"{name}.csv" for name in attached(fit, "table")), *attached(fit, "file")}
    if outside := [name for name in names if Path(name).name != name or name.startswith(".")]:
        raise InputError(f"The fit names a file, {outside[0]!r}, that cannot be written in its folder.")
    return names


def _earlier_files(folder: Path) -> set[str]:
    """What the fit now in `folder` wrote there; nothing if there is none or it cannot be read."""
    try:
        with open_fit(folder) as earlier:
            return file_names(earlier)
    except InputError:
        return set()
