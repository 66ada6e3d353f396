"""A fit in memory: one self-sufficient DataTree, and the way in and out of it.

The root's attributes say what the fit is. netCDF attributes cannot nest, so `settings`, `notes` and
`versions` are JSON. The group `attached` holds tables, arrays and files as the bytes of formats that keep
every type and run no code.
"""

import io
import json
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ..data.errors import InputError

FORMAT_VERSION = 1
KINDS = ("responses", "judgements", "observations")
_LIBRARIES = ("seqbayes", "arviz", "jax", "numpy", "numpyro", "nutpie", "pandas", "pymc", "scipy", "xarray")


def make_fit(
    groups: Mapping[str, xr.Dataset],
    *,
    kind: str,
    method: Literal["nuts", "laplace"] = "nuts",
    settings: Mapping[str, Any],
    notes: Sequence[str] = (),
    tables: Mapping[str, pd.DataFrame] | None = None,
    arrays: Mapping[str, Mapping[str, ArrayLike]] | None = None,
    files: Mapping[str, bytes] | None = None,
    **attrs: str | float,
) -> xr.DataTree:
    """Assemble a fit from ArviZ groups (`posterior`, `sample_stats`, `prior`, ...).

    `settings` are the keyword arguments that repeat the fit from inside its folder, such as
    `{"data": ["trials.csv"], "grammar": "grammar.toml", "seed": 0, "set": {"kappa": 3.0}}`. They become
    settings.toml, so entries that are None are dropped. `notes` are plain sentences for the report.
    Saving writes each of `tables` as NAME.csv and each of `files` under its name; `arrays` stay in
    posterior.nc alone. `attrs` are further root attributes, such as `outcome` or `pareto_k`.
    """
    fit = xr.DataTree.from_dict({name: _without_slashes(group) for name, group in groups.items()})
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    given = {key: value for key, value in settings.items() if value is not None}
    fit.attrs = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "method": method,
        "settings": json.dumps(given, default=_plain),
        "notes": json.dumps(list(notes)),
        "versions": json.dumps(versions),
        **attrs,
    }
    return attach(fit, tables=tables, arrays=arrays, files=files)


def attach(
    fit: xr.DataTree,
    *,
    tables: Mapping[str, pd.DataFrame] | None = None,
    arrays: Mapping[str, Mapping[str, ArrayLike]] | None = None,
    files: Mapping[str, bytes] | None = None,
) -> xr.DataTree:
    """A shallow copy of `fit` that also holds these. A table's index is not kept."""
    contents = {f"table.{name}": table.to_parquet(index=False) for name, table in (tables or {}).items()}
    contents |= {f"arrays.{name}": pack_arrays(values) for name, values in (arrays or {}).items()}
    contents |= {f"file.{name}": content for name, content in (files or {}).items()}
    variables = {key: (f"{key}.byte", np.frombuffer(content, np.uint8)) for key, content in contents.items()}
    held = fit["attached"].to_dataset() if "attached" in fit.children else xr.Dataset()
    result = fit.copy()
    result["attached"] = xr.DataTree(held.drop_vars(variables, errors="ignore").assign(variables))
    return result


def attached(fit: xr.DataTree, sort: Literal["table", "arrays", "file"]) -> list[str]:
    """The names of the fit's tables, sets of arrays or files."""
    keys = (str(key).partition(".") for key in fit["attached"].data_vars)
    return [name for prefix, _, name in keys if prefix == sort]


def table_of(fit: xr.DataTree, name: str) -> pd.DataFrame:
    """A table of the fit, with the types that it went in with."""
    return pd.read_parquet(io.BytesIO(_content(fit, f"table.{name}")))


def arrays_of(fit: xr.DataTree, name: str) -> dict[str, np.ndarray]:
    """A set of arrays of the fit."""
    return unpack_arrays(_content(fit, f"arrays.{name}"))


def file_of(fit: xr.DataTree, name: str) -> bytes:
    """A file of the fit."""
    return _content(fit, f"file.{name}")


def settings_of(fit: xr.DataTree) -> dict[str, Any]:
    """The keyword arguments that made the fit."""
    return json.loads(fit.attrs["settings"])


def notes_of(fit: xr.DataTree) -> list[str]:
    """How the data were understood, and what was left out."""
    return json.loads(fit.attrs["notes"])


def versions_of(fit: xr.DataTree) -> dict[str, str]:
    """The versions of Python and of the libraries that made the fit."""
    return json.loads(fit.attrs["versions"])


def pack_arrays(arrays: Mapping[str, ArrayLike]) -> bytes:
    """Named arrays as an npz archive with no pickles."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> dict[str, np.ndarray]:
    """The inverse of `pack_arrays`."""
    return dict(np.load(io.BytesIO(content), allow_pickle=False))


def _without_slashes(group: xr.Dataset) -> xr.Dataset:
    """netCDF reserves the slash, so in a name from a user's label (go/no-go) it becomes a look-alike."""
    names = [name for name in map(str, group.data_vars) if "/" in name]
    return (
        group.rename_vars({name: name.replace("/", "\N{DIVISION SLASH}") for name in names})
        if names
        else group
    )


def _content(fit: xr.DataTree, key: str) -> bytes:
    if key not in fit["attached"].data_vars:
        raise InputError(f"This fit holds no {key.replace('.', ' named ', 1)}.")
    return fit["attached"].variables[key].values.tobytes()


def _plain(value: Any) -> Any:
    """JSON's form of NumPy values, read-only mappings, and paths or priors (their text)."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else str(value)
