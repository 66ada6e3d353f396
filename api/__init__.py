"""Bayesian analysis of experiments on sequence learning. Names load on first use; the stub lists them."""

import lazy_loader

from .data.cache import keep_compiled_code as _keep_compiled_code

_keep_compiled_code()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
