"""A finite-state grammar over screen locations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SHOWN = 20  # states, in print


@dataclass(frozen=True, eq=False, repr=False)
class Grammar:
    """A Markov chain over S states, each of which shows one of K locations as a target.

    Centre trials are not states here: `centre` says that one follows every target.
    """

    symbols: tuple[str, ...]  # [K] the locations' names
    states: tuple[str, ...]  # [S]
    emits: NDArray[np.int64]  # [S] index into symbols
    transition: NDArray[np.float64]  # [S, S] rows sum to one
    start: NDArray[np.float64]  # [S] the first target's state
    angles: NDArray[np.float64]  # [K] radians
    classes: NDArray[np.int64]  # [K] similarity class
    ends: NDArray[np.bool_]  # [S] states that end a sentence; none in an endless chain
    centre: bool = False
    order: int = 1  # targets needed before a trial has a context

    def __repr__(self) -> str:
        rows = [
            f"  {name} -> " + ", ".join(f"{self.states[to]} {row[to]:.3g}" for to in np.flatnonzero(row))
            for name, row in zip(self.states[:_SHOWN], self.transition, strict=False)
        ]
        opening = f"A grammar of {len(self.states)} states on the locations {', '.join(self.symbols)}"
        return "\n".join(
            [
                f"{opening}{', with centre trials' * self.centre}:",
                *rows,
                *["  ..."] * (len(self.states) > _SHOWN),
            ]
        )

    @property
    def emission(self) -> NDArray[np.float64]:
        """[S, K] one where the state shows the location."""
        return np.eye(len(self.symbols))[self.emits]

    @property
    def prediction(self) -> NDArray[np.float64]:
        """[S, K] the probability of each next target."""
        return self.transition @ self.emission

    def sample(self, sequences: int, length: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """[sequences, length] states; `emits` turns them into targets."""
        cumulative = np.vstack([self.transition, self.start]).cumsum(axis=1)
        cumulative /= cumulative[:, -1:]
        path = np.empty((sequences, length), dtype=np.int64)
        state = np.full(sequences, len(self.states))
        for position, uniform in enumerate(rng.random((length, sequences, 1))):
            path[:, position] = state = (cumulative[state] <= uniform).sum(axis=1)
        return path
