"""Priors as text, such as `Normal(0, 1)`, read into a spec that each model maps to its own library."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError

# Families and their arguments, named and ordered as in PyMC. NumPyro has the same names and order.
FAMILIES = {
    "Normal": ("mu", "sigma"),
    "LogNormal": ("mu", "sigma"),
    "HalfNormal": ("sigma",),
    "StudentT": ("nu", "mu", "sigma"),
    "Cauchy": ("alpha", "beta"),
    "HalfCauchy": ("beta",),
    "Beta": ("alpha", "beta"),
    "Gamma": ("alpha", "beta"),
    "Exponential": ("lam",),
    "Uniform": ("lower", "upper"),
}
_CENTRED = ("Normal", "StudentT", "Cauchy")


@dataclass(frozen=True)
class Prior:
    """A family and its arguments. Gamma and Exponential take rates. `str` gives text that parses back.

    In NumPyro it is `getattr(dist, prior.family)(*prior.arguments)`, and in PyMC
    `getattr(pm, prior.family)(name, **prior.keywords)`.
    """

    family: str
    arguments: tuple[float, ...]

    @property
    def keywords(self) -> dict[str, float]:
        """The arguments under PyMC's names."""
        return dict(zip(FAMILIES[self.family], self.arguments, strict=True))

    @property
    def support(self) -> tuple[float, float]:
        """The lowest and highest value that it allows."""
        if self.family == "Uniform":
            return self.arguments[0], self.arguments[1]
        return -math.inf if self.family in _CENTRED else 0.0, 1.0 if self.family == "Beta" else math.inf

    @property
    def distribution(self) -> Any:
        """The same distribution in SciPy."""
        from scipy import stats

        families: dict[str, Callable[..., Any]] = {
            "Normal": stats.norm,
            "LogNormal": lambda mu, sigma: stats.lognorm(sigma, scale=math.exp(mu)),
            "HalfNormal": lambda sigma: stats.halfnorm(0, sigma),
            "StudentT": stats.t,
            "Cauchy": stats.cauchy,
            "HalfCauchy": lambda beta: stats.halfcauchy(0, beta),
            "Beta": stats.beta,
            "Gamma": lambda alpha, beta: stats.gamma(alpha, scale=1 / beta),
            "Exponential": lambda lam: stats.expon(scale=1 / lam),
            "Uniform": lambda lower, upper: stats.uniform(lower, upper - lower),
        }
        return families[self.family](*self.arguments)

    def __str__(self) -> str:
        return f"{self.family}({', '.join(repr(value).removesuffix('.0') for value in self.arguments)})"


def parse_prior(text: str | Prior) -> Prior:
    """Read `Family(arguments)`; the arguments are numbers, by position or by name."""
    if isinstance(text, Prior):
        return text
    call = re.fullmatch(r"\s*([A-Za-z]+)\s*\((.*)\)\s*", str(text))
    family = call and next((name for name in FAMILIES if name.lower() == call[1].lower()), None)
    if not call or not family:
        known = ", ".join(map(_usage, FAMILIES))
        raise InputError(f"Cannot read the prior {text!r}. Write one of {known}.")
    names, parts = FAMILIES[family], [part.rpartition("=") for part in call[2].split(",")]
    try:
        given = {
            key.strip() or name: float(value) for name, (key, _, value) in zip(names, parts, strict=True)
        }
        prior = Prior(family, tuple(given[name] for name in names))
    except (ValueError, KeyError):
        raise InputError(f"Cannot read the prior {text!r}. Write {_usage(family)} with numbers.") from None
    for name, value in prior.keywords.items():
        signed = name in ("mu", "lower", "upper") or (family, name) == ("Cauchy", "alpha")
        if not math.isfinite(value) or not (signed or value > 0):
            raise InputError(
                f"In the prior {text!r}, {name} must be {'' if signed else 'positive and '}finite."
            )
    if prior.support[0] >= prior.support[1]:
        raise InputError(f"In the prior {text!r}, lower must be less than upper.")
    return prior


def parse_priors(priors: Mapping[str, str | Prior] | None, parameters: Collection[str]) -> dict[str, Prior]:
    """Read a prior for each name, refusing a name that is not one of the model's `parameters`."""
    for name in priors or {}:
        if name not in parameters:
            raise InputError(
                f"--prior {name}: this model has no such parameter. It has {', '.join(parameters)}."
            )
    return {name: parse_prior(text) for name, text in (priors or {}).items()}


def draw_priors(priors: Mapping[str, Prior], draws: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Draws from each prior."""
    return {name: prior.distribution.rvs(draws, rng) for name, prior in priors.items()}


def _usage(family: str) -> str:
    return f"{family}({', '.join(FAMILIES[family])})"
