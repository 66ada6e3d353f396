"""The type of an array that NumPy prepares and JAX may trace."""

from collections.abc import Mapping

import numpy as np
from jax import Array

type AnyArray = Array | np.ndarray
type Values = Mapping[str, AnyArray]  # by parameter
