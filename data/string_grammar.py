"""Finite-state grammars of strings: testing, listing and sampling strings, and making ungrammatical ones."""

import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import inf

from .errors import InputError
from .labels import listing

MAX_LENGTH, MAX_STRINGS = 100, 1_000_000
_MAX_SUBSETS = 10_000

type _States = frozenset[str]


@dataclass(frozen=True, repr=False)
class StringGrammar:
    """Arcs (from, symbol, to) between named states. Several arcs may leave a state with the same symbol."""

    arcs: tuple[tuple[str, str, str], ...]
    start: str
    accepting: frozenset[str]

    def __repr__(self) -> str:
        arcs = listing((f"{source} -{symbol}-> {target}" for source, symbol, target in self.arcs), 40)
        return f"A string grammar from {self.start} to {listing(sorted(self.accepting))}: {arcs}"

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return tuple(sorted({symbol for _, symbol, _ in self.arcs}))

    @property
    def separator(self) -> str:
        """What is written between symbols: nothing between letters, and a space between longer tokens."""
        if all(len(symbol) == 1 for symbol in self.symbols):
            return ""
        return "|" if any(" " in symbol for symbol in self.symbols) else " "

    def check_alphabet(self, used: Iterable[str]) -> None:
        """Refuse strings that have no symbol in common with the grammar, as when their case differs."""
        if set(used).isdisjoint(self.symbols):
            raise InputError(f"the strings use none of the grammar's symbols: {', '.join(self.symbols[:12])}")

    def accepts(self, symbols: Sequence[str]) -> bool:
        """Whether the symbols (a plain string, if they are letters) are grammatical."""
        return self.violations(symbols) == 0

    def violations(self, symbols: Sequence[str]) -> float:
        """The fewest symbols to replace to make the string grammatical; infinite if none is as long."""
        cost: dict[str, float] = {self.start: 0}
        for shown in symbols:
            before, cost = cost, {}
            for source, symbol, target in self.arcs:
                if source in before:
                    cost[target] = min(cost.get(target, inf), before[source] + (symbol != shown))
        return min((cost[state] for state in self.accepting if state in cost), default=inf)

    def count(self, max_length: int, min_length: int = 1) -> int:
        """How many grammatical strings have these lengths."""
        return _Language(self, min_length, max_length).size

    def strings(self, max_length: int, min_length: int = 1) -> list[str]:
        """Every grammatical string of these lengths, shortest first and then in alphabetical order."""
        language = _Language(self, min_length, max_length)
        if language.size > MAX_STRINGS:
            raise InputError(f"there are {language.size:,} such strings, and the limit is {MAX_STRINGS:,}")
        return [self.separator.join(language.string(rank)) for rank in range(language.size)]

    def sample(
        self, count: int, max_length: int, min_length: int = 1, *, violations: int = 0, seed: int = 0
    ) -> list[str]:
        """Distinct strings, each grammatical one being equally likely.

        With `violations`, that many symbols of each are replaced, and the result is kept only if no
        grammatical string is fewer replacements away.
        """
        language, rng = _Language(self, min_length, max_length), random.Random(seed)
        if not 0 < count <= MAX_STRINGS or not 0 <= violations <= max_length:
            raise InputError(f"ask for 1 to {MAX_STRINGS:,} strings, with 0 to {max_length} violations")
        if language.size < (1 if violations else count):
            raise InputError(
                f"the grammar has only {language.size} strings of these lengths; allow longer ones"
            )
        found: dict[str, None] = {}
        failures = 0
        while len(found) < count:
            symbols = language.string(rng.randrange(language.size))
            for position in rng.sample(range(len(symbols)), min(violations, len(symbols))):
                symbols[position] = rng.choice(self.symbols)
            string = self.separator.join(symbols)
            if string not in found and self.violations(symbols) == violations:
                found[string], failures = None, 0
            elif violations and (failures := failures + 1) > 20_000:
                raise InputError(
                    f"found only {len(found)} strings with {violations} violations; allow longer ones"
                )
        return list(found)


class _Language:
    """A grammar's strings in a range of lengths, numbered without being listed.

    Paths are counted over sets of states, so that a string with two derivations counts once.
    """

    def __init__(self, grammar: StringGrammar, min_length: int, max_length: int) -> None:
        if not 1 <= min_length <= max_length <= MAX_LENGTH:
            raise InputError(f"lengths must run upward from 1 to at most {MAX_LENGTH}")
        self._start = frozenset([grammar.start])
        self._moves: dict[_States, list[tuple[str, _States]]] = {}
        waiting = [self._start]
        while waiting:
            if (states := waiting.pop()) not in self._moves:
                targets = defaultdict(set)
                for source, symbol, target in grammar.arcs:
                    if source in states:
                        targets[symbol].add(target)
                self._moves[states] = [(symbol, frozenset(targets[symbol])) for symbol in sorted(targets)]
                waiting += [after for _, after in self._moves[states]]
            if len(self._moves) > _MAX_SUBSETS:
                raise InputError(f"the grammar's deterministic form has over {_MAX_SUBSETS:,} states")
        # _endings[n][states]: the number of ways to finish in exactly n more symbols
        self._endings = [{states: int(bool(states & grammar.accepting)) for states in self._moves}]
        for _ in range(max_length):
            last = self._endings[-1]
            self._endings.append(
                {s: sum(last[after] for _, after in moves) for s, moves in self._moves.items()}
            )
        self._lengths = range(min_length, max_length + 1)
        self._shorter = [0, *accumulate(self._endings[length][self._start] for length in self._lengths)]
        self.size = self._shorter[-1]

    def string(self, rank: int) -> list[str]:
        index = bisect_right(self._shorter, rank) - 1
        rank, states, symbols = rank - self._shorter[index], self._start, []
        for left in reversed(range(self._lengths[index])):
            for symbol, after in self._moves[states]:
                if rank < self._endings[left][after]:
                    symbols.append(symbol)
                    states = after
                    break
                rank -= self._endings[left][after]
        return symbols
