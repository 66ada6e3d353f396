"""The command line."""

import logging
import os
import sys

from ..data.errors import InputError
from . import demo, fits, judgements, planning, responses, tables  # noqa: F401  (each registers its commands)
from .app import app


def main(arguments: list[str] | None = None) -> None:
    """Run one command, with notes and errors on stderr."""
    notes = logging.getLogger("seqbayes")
    notes.handlers = [logging.StreamHandler()]
    notes.setLevel(logging.INFO)
    notes.propagate = False
    os.environ.setdefault("MPLBACKEND", "agg")
    try:
        app(arguments, result_action="return_none")
    except (InputError, OSError) as error:
        sys.exit(f"seqbayes: {error}")
