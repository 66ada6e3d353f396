"""Where things that can be rebuilt are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SEQBAYES_CACHE") or platformdirs.user_cache_path("seqbayes"))


def keep_compiled_code() -> None:
    """Compiling takes longer than a small fit, so have JAX keep it, unless it has a cache already."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache_folder() / "compiled")
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", "500000000")  # also makes JAX lock its cache
