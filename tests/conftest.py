import logging
import os
import tempfile

import pytest

os.environ.setdefault("MPLBACKEND", "agg")
_CACHE = tempfile.TemporaryDirectory()
os.environ["SEQBAYES_CACHE"] = _CACHE.name


@pytest.fixture(autouse=True)
def _plain_logging():
    """The command line points the logger at a stream that pytest closes after each test."""
    yield
    logger = logging.getLogger("seqbayes")
    logger.handlers, logger.propagate = [], True
