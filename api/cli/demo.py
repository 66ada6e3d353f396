"""The demonstration."""

from pathlib import Path

from .app import app
from .options import Out, Overwrite, Seed


@app.command
def demo(*, out: Out = Path("demo"), seed: Seed = 0, overwrite: Overwrite = False) -> None:
    """Simulate, fit, check and report both models."""
    from ..reports.demo import demo

    demo(out, seed=seed, overwrite=overwrite)
