"""Where things that can be rebuilt are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SEQBAYES_CACHE") or platformdirs.user_cache_path("seqbayes"))
