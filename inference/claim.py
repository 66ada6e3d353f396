"""Holding a fit's folder while sampling, so that no work is lost and no file is overwritten unasked.

with claim(out, trials, settings, overwrite=overwrite, writes=["trials.csv"]) as run:
    if run.finished is not None:
        return run.finished
    draws = run.restore("draws")
    if draws is None:
        draws = sample()  # a long sampler also checkpoints its state as it goes
        run.checkpoint("draws", draws)
    return run.save(make_fit(...))
"""

import dataclasses
import hashlib
import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import xarray as xr
from filelock import FileLock, Timeout
from numpy.typing import ArrayLike

from ..data.errors import InputError
from ..data.export import write_bytes
from .display import printable
from .fit import pack_arrays, unpack_arrays
from .store import ALWAYS_WRITTEN, REPORT, STAGING, file_names, open_fit, refuse_to_replace, save_fit

logger = logging.getLogger("seqbayes")

_WORK = ".unfinished"
_SAVING = "saving"  # an empty checkpoint: any of the fit's files now in the folder are this run's to replace


@dataclasses.dataclass(frozen=True)
class Run:
    """One fit's hold on its folder. With no folder, nothing is written and nothing is restored."""

    folder: Path | None
    fingerprint: str
    overwrite: bool = False
    finished: xr.DataTree | None = None
    """The fit, if this same command saved it and was stopped before its report."""
    store: str = _WORK

    @property
    def checkpoints(self) -> Path:
        assert self.folder is not None
        return self.folder / self.store / self.fingerprint

    def checkpoint(self, name: str, arrays: Mapping[str, ArrayLike]) -> None:
        """Atomically store `arrays`, replacing the checkpoint of that name."""
        if self.folder is not None:
            write_bytes(pack_arrays(arrays), self.checkpoints / f"{name}.npz")

    def restore(self, name: str) -> dict[str, np.ndarray] | None:
        """What this same command last stored under `name`, if anything."""
        if self.folder is None:
            return None
        path = self.checkpoints / f"{name}.npz"
        try:
            return unpack_arrays(path.read_bytes()) if path.exists() else None
        except (BadZipFile, EOFError, ValueError) as error:
            raise InputError(f"{path} is damaged. Delete {path.parent} to start again.") from error

    def save(self, fit: xr.DataTree) -> xr.DataTree:
        """Write the fit's folder, drop the checkpoints and return the fit."""
        fit = fit.copy()
        fit.attrs = fit.attrs | {"fingerprint": self.fingerprint}
        if self.folder is not None:
            if not self.overwrite:
                refuse_to_replace(self.folder, file_names(fit))
            self.checkpoint(_SAVING, {})
            save_fit(fit, self.folder, overwrite=True)
            _tidy(self.folder)
        return printable(fit)


@contextmanager
def claim(
    out: str | Path | None, *inputs: Any, overwrite: bool = False, writes: Iterable[str] = ()
) -> Iterator[Run]:
    """Reserve `out` for the fit that `inputs` determine (see `fingerprint`).

    Raises at once if the folder is unwritable, in use by another fit, or holds files that the fit would
    replace. `writes` names the fit's own tables and files, so that a clash is found before sampling.
    """
    identity = fingerprint(version("seqbayes"), *inputs)
    if out is None:
        yield Run(None, identity)
        return
    folder = Path(out)
    with locked(folder):
        finished = _unreported(folder, identity)
        overwrite = overwrite or Run(folder, identity).restore(_SAVING) is not None
        if finished is not None:
            _tidy(folder)
        elif not overwrite:
            refuse_to_replace(folder, [*ALWAYS_WRITTEN, *writes])
        if finished is not None or Run(folder, identity).checkpoints.exists():
            logger.info("Resuming the unfinished fit in %s.", folder)
        yield Run(folder, identity, overwrite, finished)


def fingerprint(*inputs: Any) -> str:
    """A digest of tables, arrays, dataclasses, mappings, sequences and scalars, alike in every process."""
    digest = hashlib.sha256()
    for part in _parts(inputs):
        digest.update(len(part).to_bytes(8) + part)
    return digest.hexdigest()[:24]


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, pd.DataFrame | pd.Series):
        yield value.to_csv(index=False).encode()
    elif dataclasses.is_dataclass(value):
        yield from _parts({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    elif isinstance(value, Mapping):
        yield from _parts(sorted(value.items(), key=lambda item: repr(item[0])))
    elif isinstance(value, set | frozenset):
        yield from _parts(sorted(value, key=repr))
    elif isinstance(value, list | tuple):
        yield b"%d items" % len(value)
        for item in value:
            yield from _parts(item)
    elif hasattr(value, "__array__"):
        array = np.asarray(value)
        yield f"{array.dtype}{array.shape}".encode()
        yield from _parts(array.tolist()) if array.dtype.hasobject else [array.tobytes()]
    elif isinstance(value, bytes):
        yield value
    else:
        yield repr(value).encode()


def _tidy(folder: Path) -> None:
    for leftover in [*folder.glob(_WORK), *folder.glob(f"{STAGING}*")]:
        shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and hold its lock, which the system frees if the process dies."""
    new, lock = not folder.exists(), FileLock(folder / ".seqbayes.lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"Another fit is writing to {folder}. Wait for it, or choose another folder."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write a fit to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release instead
            Path(lock.lock_file).unlink()
        lock.release()
        if new:
            with suppress(OSError):
                folder.rmdir()  # succeeds only if the fit stopped with nothing to keep


def _unreported(folder: Path, identity: str) -> xr.DataTree | None:
    if not (folder / REPORT).exists():
        with suppress(InputError), open_fit(folder) as fit:
            if fit.attrs.get("fingerprint") == identity:
                return fit.load()
    return None
