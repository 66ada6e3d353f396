"""How large a reproduction is, and where its finished stages are kept."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from ...inference.claim import fingerprint
from ...inference.store import REPORT, load_fit
from ..fitting import reported


@dataclass(frozen=True)
class Scale:
    quick: bool
    training_share: float  # of the paper's steps
    blocks: int  # of eight sentences, for the perception modules
    sentences: int  # on which each agent is tested
    replicates: int
    trials: int


FULL = Scale(quick=False, training_share=1, blocks=200, sentences=12_000, replicates=200, trials=1000)
QUICK = Scale(quick=True, training_share=0.005, blocks=40, sentences=2400, replicates=2, trials=600)


def stage_folder(out: Path, scale: Scale) -> Path:
    """Named after the code and its shipped files, so that no stage outlives what computed it."""
    from ... import agents, data, inference, models

    folders = [Path(package.__path__[0]) for package in (data, models, agents, inference)]
    paths = [path for folder in (*folders, Path(__file__).parent) for path in sorted(folder.rglob("*"))]
    contents = [path.read_bytes() for path in paths if path.is_file() and path.suffix != ".pyc"]
    return out / "stages" / fingerprint(scale, contents)


def fitted(folder: Path, function: Callable[..., xr.DataTree], *args: Any, **options: Any) -> xr.DataTree:
    """The fit in this folder, made or resumed if it is not complete."""
    return (
        load_fit(folder) if (folder / REPORT).exists() else reported(function)(*args, out=folder, **options)
    )
