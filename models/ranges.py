"""The observers that policies and fast likelihoods are built for. Nothing is fitted outside them."""

import numpy as np

from .observer import Observer

RANGES = {
    "kappa": (0.4, 10.0),
    "false_positive": (0.0, 0.5),
    "false_negative": (0.0, 0.5),
    "eta_noise": (0.0, 0.6),
    "eta_rand": (0.0, 1.0),
    "eta_trans": (0.0, 1.0),
    "error_cost": (0.2, 5.0),
    "grammar_weight": (-0.5, 1.5),
}
LOGARITHMIC = ("kappa", "error_cost")


def random_observers(shape: tuple[int, ...], rng: np.random.Generator) -> Observer:
    """Observers from all over the ranges, more densely where rates are small; they trust the grammar."""

    def draw(name: str) -> np.ndarray:
        (low, high), share = RANGES[name], rng.random(shape)
        if name in LOGARITHMIC:
            return low * (high / low) ** share
        return high * share ** (1 if high == 1 else 2)

    return Observer(**{name: draw(name) for name in RANGES if name != "grammar_weight"})
