"""The demonstration and the reproduction."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .app import app
from .options import Out, Overwrite, Seed


@app.command
def demo(*, out: Out = Path("demo"), seed: Seed = 0, overwrite: Overwrite = False) -> None:
    """Simulate, fit, check and report both models."""
    from ..reports.demo import demo

    demo(out, seed=seed, overwrite=overwrite)


@app.command
def reproduce(
    *,
    out: Out = Path("reproduction"),
    quick: Annotated[bool, Parameter(negative=())] = False,
    data: Path | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Reproduce both papers, claim by claim, in one report.

    Parameters
    ----------
    quick
        A short form that only shows that it runs.
    data
        A folder of the public data sets, to fit those too.
    """
    from ..reports.reproduction.build import reproduce

    reproduce(out, quick=quick, data=data, overwrite=overwrite)
