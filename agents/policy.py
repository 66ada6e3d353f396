"""Policies as plain arrays, and their files. Using one needs no PyTorch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from jax.tree_util import Partial

from ..data.errors import InputError
from ..models.task import Screen
from .networks import LOGITS

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    architecture: str  # scorer, paper or threshold
    weights: Mapping[str, np.ndarray]
    training: Mapping[str, Any] = field(default_factory=dict)  # recipe, seed, learning curve

    def __repr__(self) -> str:
        if not self.training:
            values = ", ".join(f"{name} {value.flat[0]:g}" for name, value in self.weights.items())
            return f"A {self.architecture} policy with {values}."
        size, recipe = sum(value.size for value in self.weights.values()), self.training["recipe"]
        return (
            f"An A2C policy ({self.architecture} network, {size:,} weights), trained for {recipe['steps']:,} "
            f"steps from seed {self.training['seed']} to a reward of {self.training['curve'][-1]:.2f} a "
            "target."
        )

    @property
    def logits(self) -> Partial:
        """The function that the task takes."""
        return Partial(LOGITS[self.architecture], dict(self.weights))

    def check_suits(self, screen: Screen) -> None:
        """The paper's network has one input for each state and symbol, so it serves one size of task."""
        actions = len(screen.angles) + 1
        if self.architecture == "paper" and (len(screen.emits) + actions, actions) != (
            self.weights["shared.weight"].shape[0],
            self.weights["actor.weight"].shape[1],
        ):
            raise InputError(
                "This policy was trained by the paper's recipe on another grammar; train it anew."
            )

    def to_bytes(self) -> bytes:
        header = {"format_version": FORMAT_VERSION, "architecture": self.architecture, **self.training}
        return safetensors.numpy.save(dict(self.weights), {"seqbayes": json.dumps(header)})


def threshold_policy(threshold: float = 0.9, sharpness: float = 8.0) -> Policy:
    """The rival rule: look when a posterior passes `threshold`, with its odds scaled by `error_cost`."""
    odds = threshold / (1 - threshold)
    return Policy("threshold", {"odds": np.array([odds], "f4"), "sharpness": np.array([sharpness], "f4")})


def load_policy(source: Policy | str | Path | None = None) -> Policy:
    """A file from `seqbayes train`, "threshold", or the shipped A2C policy by default."""
    if isinstance(source, Policy):
        return source
    if source == "threshold":
        return threshold_policy()
    path = files(__package__) / "shipped" / "policy.safetensors" if source is None else source
    try:
        with safetensors.safe_open(str(path), "numpy") as stored:
            header, names = json.loads(stored.metadata()["seqbayes"]), stored.keys()
            weights = {name: stored.get_tensor(name) for name in names}
        version, architecture = header.pop("format_version"), header.pop("architecture")
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{source}: not a policy from `seqbayes train` ({error}).") from error
    if version > FORMAT_VERSION or architecture not in LOGITS:
        raise InputError(f"{source}: this policy was written by a newer seqbayes; upgrade to use it.")
    return Policy(architecture, weights, header)
