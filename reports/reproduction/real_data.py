"""Fits and comparisons of the public data sets, for a user who has fetched them."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import xarray as xr

from ...data.errors import InputError
from ...inference.claim import fingerprint
from ...inference.compare import compare
from ...inference.judgements import fit_judgements
from ...inference.responses import fit_responses
from ...inference.summary import summary
from .. import judgements, responses
from ..common import parameters
from ..comparison import comparison_section
from ..page import Block, Section, Table
from .claims import Chapter
from .simulations import verdict_blocks
from .stages import Scale, fitted

TITLE = "Real data"
_KEPT = ["rt_ms>=100", "rt_ms<=3000"]
_QUICK_PEOPLE = 3


def _response_blocks(fit: xr.DataTree) -> list[Block]:
    return [*verdict_blocks(fit), *parameters(summary(fit)).blocks, *responses.effects(fit)]


def _key_presses(folder: Path, scale: Scale, trials: Path, grammar: Path) -> list[Block]:
    table = pd.read_csv(trials, dtype=str)
    if scale.quick:
        table = table[table["participant"].isin(table["participant"].unique()[:_QUICK_PEOPLE])]
    study = fitted(
        folder / "study", fit_responses, table, grammar, method="laplace" if scale.quick else "nuts"
    )
    table = table.assign(odd=table["block"].astype(int) % 2)
    rivals: dict[str, tuple[Path | str, str]] = {
        "regression": (grammar, "regression"),
        "observer": (grammar, "observer"),
        "learning observer": ("learned", "observer"),
    }
    fits = {
        name: fitted(
            folder / name,
            fit_responses,
            table,
            source,
            model=model,
            holdout="odd",
            where=_KEPT,
            method="laplace",
        )
        for name, (source, model) in rivals.items()
    }
    return [
        *_response_blocks(study),
        *responses.predictive_checks(study).blocks,
        "The rivals, by the Laplace approximation, with odd blocks held out and times of 100 to 3,000 ms "
        "kept:",
        *comparison_section(compare(fits)).blocks,
    ]


def _saccades(folder: Path, scale: Scale, latencies: Path) -> list[Block]:
    options = {
        "column": {"rt_ms": "time", "p_target": "condition"},
        "method": "laplace" if scale.quick else "nuts",
    }
    fit = fitted(folder, fit_responses, latencies, **options)
    return [*_response_blocks(fit), *responses.predictive_checks(fit).blocks]


def _judged(folder: Path, scale: Scale, answers: Path, training: Path) -> list[Block]:
    fit = fitted(folder, fit_judgements, answers, training, theories=not scale.quick)
    return [*verdict_blocks(fit), *(block for part in judgements.findings(fit) for block in part.blocks)]


# Each data set's analysis, folder, files and source.
_DURVASULA = "github.com/adamliter/simplicity_bias"
DATA_SETS: dict[str, tuple[Callable[..., list[Block]], str, list[str], str]] = {
    "Chang, Li & Hartshorne, six keys": (
        _key_presses,
        "chang-2026",
        ["k6-trials.csv.gz", "k6-grammar.csv"],
        "github.com/cherriechang/procedural-learning-graded",
    ),
    "Carpenter & Williams": (
        _saccades,
        "carpenter-williams-1995",
        ["latencies.csv"],
        "github.com/unimelbmdap/LATERmodel",
    ),
    **{
        f"Durvasula & Liter, experiment {n}": (
            _judged,
            "durvasula-liter-2020",
            [f"exp{n}-judgements.csv", f"exp{n}-training.csv"],
            _DURVASULA,
        )
        for n in (1, 2)
    },
    "Chai": (
        _judged,
        "chai-2017",
        ["ratings.csv", "training.csv"],
        "github.com/Renata1995/Rules-and-Associations-in-AGL",
    ),
}


def find(data: str | Path | None) -> dict[str, list[Path]]:
    """The files of each data set that the folder has in full."""
    if data is None:
        return {}
    paths = {
        name: [Path(data, folder, file) for file in files]
        for name, (_, folder, files, _) in DATA_SETS.items()
    }
    found = {name: files for name, files in paths.items() if all(path.is_file() for path in files)}
    if not found:
        raise InputError(
            f"--data {data}: it has none of the data sets, such as {next(iter(paths.values()))[0]}."
        )
    return found


def chapter(folder: Path, scale: Scale, found: dict[str, list[Path]]) -> Chapter:
    sections = []
    for name, files in found.items():
        own = folder / f"data-{fingerprint([path.read_bytes() for path in files])}"
        sections.append(Section(f"{TITLE}: {name}", DATA_SETS[name][0](own, scale, *files)))
    missing = [
        (name, source, ", ".join(f"{place}/{file}" for file in files))
        for name, (_, place, files, source) in DATA_SETS.items()
        if name not in found
    ]
    advice = (
        "These public data do not ship with seqbayes, and were not analysed here. Fetch them, save them "
        "under one folder with these names and the columns in docs/reproducing.md, and run again with "
        "--data FOLDER."
    )
    blocks: list[Block] = [advice, Table(pd.DataFrame(missing, columns=["Data", "Source", "Files"]))]
    return Chapter([*sections, Section(TITLE, blocks if missing else [])])
