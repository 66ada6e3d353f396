"""What a list of training strings says about a test string. Here every character is one symbol.

The S-measure (Pothos & Bailey, 1999) of a fragment anchored at the start of a string is the entropy
in bits of what follows it in training, the end of a string included. A string of n symbols has n + 1
such fragments, and its forward score is their mean. The backward score reads both from the end.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import fsum, log2, nan

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

S_MEASURES = ("s_forward", "s_backward", "s_average", "unseen_share")
CHUNK_MEASURES = ("chunk_strength", "anchor_strength", "chunk_novelty", "anchor_novelty")
EDIT_MEASURES = ("edit_distance", "similarity")
ITEM_MEASURES = ("length", "old")
MEASURES = (*S_MEASURES[:3], *CHUNK_MEASURES, *EDIT_MEASURES, *ITEM_MEASURES, "unseen_share")

_END = ""
_PAIRS_AT_ONCE = 10_000_000


class _Fragment:
    """A node in the tree of anchored fragments."""

    __slots__ = ("count", "entropy", "longer")

    def __init__(self) -> None:
        self.count = 0
        self.entropy: float | None = None  # kept until a new string passes through
        self.longer: dict[str, _Fragment] = {}

    def add(self, string: str) -> None:
        node = self
        for symbol in (*string, _END):
            node.entropy = None
            node = node.longer.get(symbol) or node.longer.setdefault(symbol, _Fragment())
            node.count += 1

    def entropies(self, string: str) -> list[float]:
        """S for each of the string's fragments, from the shortest until one is unseen."""
        node, seen = self, []
        for symbol in (*string, _END) if self.longer else ():
            if node.entropy is None:
                counts = [longer.count for longer in node.longer.values()]
                total = sum(counts)
                node.entropy = fsum(count / total * log2(total / count) for count in counts)
            seen.append(node.entropy)
            if symbol not in node.longer:
                break
            node = node.longer[symbol]
        return seen


class Experience:
    """Counts over the strings seen so far. Adding or scoring a string takes time linear in its length."""

    def __init__(self, training: Iterable[str], alphabet_size: int | None = None) -> None:
        self._alphabet_size = alphabet_size
        self._symbols: set[str] = set()
        self._strings: set[str] = set()
        self._forward, self._backward = _Fragment(), _Fragment()
        self._chunks: Counter[str] = Counter()
        self._anchors: Counter[tuple[bool, str]] = Counter()
        for string in training:
            self.add(string)

    def add(self, string: str) -> None:
        """Count one more presentation of a string."""
        self._symbols.update(string)
        self._strings.add(string)
        self._forward.add(string)
        self._backward.add(string[::-1])
        self._chunks.update(_chunks(string))
        self._anchors.update(_anchors(string))

    def fragments(self, string: str) -> tuple[list[float], list[float], float]:
        """S of the seen forward fragments, of the seen backward ones, and of any unseen fragment."""
        size = self._alphabet_size or len(self._symbols) + len(set(string) - self._symbols) + 1
        return self._forward.entropies(string), self._backward.entropies(string[::-1]), log2(size)

    def information(self, alphabet_size: int) -> float:
        """Bits of uncertainty that training removes: log2(size) - S, summed over every seen fragment."""
        fragments = {
            (direction, string[:size]): entropy
            for direction, tree in ((1, self._forward), (-1, self._backward))
            for string in (seen[::direction] for seen in self._strings)
            for size, entropy in enumerate(tree.entropies(string))
        }
        return len(fragments) * log2(alphabet_size) - fsum(fragments.values())

    def measures(self, string: str) -> tuple[float, ...]:
        """The values of S_MEASURES, CHUNK_MEASURES and ITEM_MEASURES, in that order."""
        forward, backward, unseen = self.fragments(string)
        n = len(string) + 1
        s_forward = (sum(forward) + (n - len(forward)) * unseen) / n
        s_backward = (sum(backward) + (n - len(backward)) * unseen) / n
        chunks: list[float] = [self._chunks.get(chunk, 0) for chunk in _chunks(string)] or [nan]
        anchors: list[float] = [self._anchors.get(anchor, 0) for anchor in _anchors(string)] or [nan]
        return (
            s_forward,
            s_backward,
            (s_forward + s_backward) / 2,
            1 - (len(forward) + len(backward)) / (2 * n),
            sum(chunks) / len(chunks),
            sum(anchors) / len(anchors),
            chunks.count(0) / len(chunks) if n > 2 else nan,
            anchors.count(0) / len(anchors) if n > 2 else nan,
            len(string),
            string in self._strings,
        )


def edit_measures(test: Sequence[str], training: Iterable[str], online: bool = False) -> NDArray[np.float64]:
    """[test, 2] the least Levenshtein distance d to a known string, and the most 1 - d / longer length.

    With nothing known yet, the distance is the string's length and the similarity zero.
    """
    joins = {string: row for row, string in reversed(list(enumerate(test)))} if online else {}
    joins |= dict.fromkeys(training, -1)
    known = sorted(joins, key=len) or [""]
    joined = np.array([joins.get(string, -1) for string in known])
    lengths, starts = np.unique([len(string) for string in known], return_index=True)
    step, never = max(1, _PAIRS_AT_ONCE // len(known)), np.iinfo(np.int16).max
    parts = []
    for first in range(0, len(test), step):
        distances = cdist(test[first : first + step], known, scorer=Levenshtein.distance, dtype=np.int16)
        if online:
            distances[joined >= first + np.arange(len(distances))[:, None]] = never
        parts.append(np.minimum.reduceat(distances, starts, axis=1))
    nearest = np.vstack(parts)  # [test, length of the known string]
    own = np.array([len(string) for string in test])
    least = nearest.min(axis=1)
    similarity = 1 - (nearest / np.maximum.outer(own, lengths)).min(axis=1)
    return np.column_stack([np.where(least == never, own, least), similarity.clip(min=0)])


def _chunks(string: str) -> list[str]:
    return [string[start : start + size] for size in (2, 3) for start in range(len(string) - size + 1)]


def _anchors(string: str) -> list[tuple[bool, str]]:
    sizes = (2, 3)[: len(string) - 1]
    return [(True, string[:size]) for size in sizes] + [(False, string[-size:]) for size in sizes]
