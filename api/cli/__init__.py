"""The command line."""

import logging
import os
import sys

from ..data.cache import cache_folder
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
    # Compiling takes longer than a small fit, so keep it for next time.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", "500000000")  # also makes JAX lock its cache
    try:
        app(arguments, result_action="return_none")
    except (InputError, OSError) as error:
        sys.exit(f"seqbayes: {error}")
