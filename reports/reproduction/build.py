"""Run the stages, and write the page and claims.csv."""

import logging
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from ...data.export import write_csv
from ...inference.claim import locked
from ...inference.store import REPORT, refuse_to_replace
from ..figures import style
from ..page import Block, Bullets, Paragraph, Section, Table, write_page
from . import decisions, perception, real_data, simulations, strings
from .claims import NOT_REPRODUCED, RULES, Chapter
from .stages import FULL, QUICK, stage_folder

logger = logging.getLogger("seqbayes")

CLAIMS = "claims.csv"


def _opening(claims: pd.DataFrame, quick: bool) -> Section:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in claims["verdict"].value_counts().items())
    warning = (
        "Training is cut short and recovery has too few replicates to show anything. It checks that the "
        "reproduction runs; cite the full form."
    )
    blocks: list[Block] = [
        *([Paragraph(warning, "warning", "This is the quick form.")] if quick else []),
        f"Of {len(claims)} claims: {counts}. Brackets hold 95% intervals.",
        Table(
            claims.rename(columns=str.capitalize), "", list(claims["verdict"] == NOT_REPRODUCED), whole=True
        ),
        Bullets([f"{name.capitalize()}. {rule}" for name, rule in RULES.items()]),
    ]
    return Section("Claims", blocks)


@style()
def reproduce(
    out: str | Path = "reproduction",
    *,
    quick: bool = False,
    data: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Reproduce both papers in `out`/report.html, and return the table of claims.

    Stages are kept under `out`, so the same call resumes. `data` is a folder of the public data sets.
    """
    out, scale, found = Path(out), QUICK if quick else FULL, real_data.find(data)
    folder = stage_folder(out, scale)
    stages: dict[str, Callable[[], Chapter]] = {
        "Cho & Lewis's perception modules": lambda: perception.chapter(scale),
        "Cho & Lewis's agents": lambda: decisions.chapter(folder, scale),
        "Pothos & Bailey": strings.chapter,
        "The factorial grammar": lambda: decisions.factorial(scale),
        "Recovery": lambda: simulations.chapter(folder, scale),
        "Real data": lambda: real_data.chapter(folder, scale, found),
    }
    with locked(out):
        if not (
            overwrite or folder.parent.exists()
        ):  # an earlier reproduction can be made again from its stages
            refuse_to_replace(out, [REPORT, CLAIMS])
        chapters = []
        for number, (name, stage) in enumerate(stages.items(), 1):
            logger.info("\nStage %d of %d: %s.", number, len(stages), name)
            chapters.append(stage())
        claims = pd.DataFrame([claim for chapter in chapters for claim in chapter.claims])
        sections = [
            _opening(claims, quick),
            *(section for chapter in chapters for section in chapter.sections),
        ]
        subtitle = f"{'The quick form' if quick else 'The full form'} · seqbayes {version('seqbayes')}"
        write_csv(claims.assign(form="quick" if quick else "full"), out / CLAIMS)
        title = "Cho & Lewis (2019) and Pothos & Bailey (1999), claim by claim"
        logger.info("\nWrote %s", write_page(out / REPORT, title, subtitle, sections))
    return claims
