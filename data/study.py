"""Responses joined to their grammars: all that a fit needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .chains import check_locations, uniform_grammar
from .context import filter_contexts, position_in_run
from .empirical import check_sufficient, empirical_grammars
from .errors import InputError
from .grammar import Grammar
from .grammar_files import FROM_TRIALS, GrammarSource, KeyedGrammars, read_grammars
from .labels import as_list, counted, listing, natural_order, normal_name, split_items
from .locations import match_symbols
from .outcomes import leave_out
from .responses import Responses, load_responses
from .roles import dropped, key_text
from .table import Source
from .trial_rows import FILTERED, number_runs

type Kind = Literal["given", "empirical", "learned", "p_target"]

NO_CONTEXT = "no context"
_OUTSIDE = "a key outside the task"
_NO_P = "no p_target"
_NEEDS_TARGET = "A grammar needs it; or use --grammar p_target."


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Trials, their grammars and each trial's context.

    `trials` is the table of `read_responses` with the int columns grammar_index, target_index, response_index
    (-1 when unknown) and context_index. All grammars share their symbols, angles, classes and centre.
    """

    trials: pd.DataFrame
    grammars: tuple[Grammar, ...]
    contexts: NDArray[np.float32]  # [U, S_max] the distinct rows of `context`, by context_index
    kind: Kind
    keys: tuple[str, ...] = ()  # the columns that choose a trial's grammar

    def __repr__(self) -> str:
        sizes = (
            counted(self.trials["participant"].nunique(), "participant"),
            counted(len(self.trials), "trial"),
        )
        opening = (
            "A study of {} and {}".format(*sizes)
            + f", with {counted(len(self.grammars), f'{self.kind} grammar')}."
        )
        return "\n".join([opening, *self.trials.attrs.get("notes", ())])

    @property
    def context(self) -> NDArray[np.float32]:
        """[trials, S_max] P(state of the previous target | the run's targets before this trial)."""
        return self.contexts[self.trials["context_index"].to_numpy()]

    @property
    def ordered(self) -> bool:
        """False for a p_target table with no trial numbers, whose order means nothing."""
        return bool(self.trials["run"].duplicated().any())

    def grammar_file(self) -> tuple[str, str]:
        """The name and text of a file with the grammars in use: grammar.toml, or grammar.csv with keys."""
        first = self.trials.drop_duplicates("grammar_index")
        values = first[list(self.keys)].apply(key_text).to_numpy()
        grammars = {
            tuple(key): self.grammars[at] for key, at in zip(values, first["grammar_index"], strict=True)
        }
        return KeyedGrammars(self.keys, grammars).as_file()


def read_study(
    data: Source,
    grammar: GrammarSource | None,
    *,
    order: int = 1,
    split: Iterable[str] = (),
    force_grammar: bool = False,
    locations: int | Sequence[str] | str | None = None,
    **options: Any,
) -> Study:
    """Read responses, and give each trial its grammar and context.

    Args:
        data: Files, a folder or a DataFrame.
        grammar: What `read_grammars` takes; "empirical" for each participant's transition frequencies;
            "learned" for a uniform grammar that the observer starts from; "p_target" or None for that column.
        order: How many targets make a context, for "empirical" and "learned".
        split: Columns whose values each get their own empirical grammar.
        force_grammar: Skip the checks that the targets follow the grammar.
        locations: Their number for "p_target" (2 by default); their names, in spatial order, for "empirical"
            and "learned".
        options: Those of `read_responses`.
    """
    name = "p_target" if grammar is None else grammar.lower() if isinstance(grammar, str) else ""
    split = split_items(split)
    if split and name != "empirical":
        raise InputError("--split applies only to --grammar empirical.")
    if order != 1 and name not in ("empirical", "learned"):
        raise InputError("--order applies only to --grammar empirical and learned.")
    options |= {"needs_order": name != "p_target", "reconsider": (NO_CONTEXT, _OUTSIDE, _NO_P)}
    if name == "p_target":
        return _p_target_study(load_responses(data, **options), _location_names(locations) or ["0", "1"])
    if grammar is not None and name not in FROM_TRIALS:
        return _given_study(data, read_grammars(grammar), force_grammar, options)

    symbols = _location_names(locations)
    options["keep"] = [*as_list(options.get("keep")), *split]
    responses = load_responses(data, symbols=symbols, **options)
    symbols = symbols or _symbols_seen(responses)
    responses = _with_locations(responses, symbols)
    if name == "learned":
        trials = responses.trials.assign(grammar_index=0)
        return _study(replace(responses, trials=trials), [uniform_grammar(symbols, order)], "learned", ())
    keys = tuple(dict.fromkeys(["participant", *split]))
    trials = responses.trials.assign(grammar_index=_key_groups(responses.trials, keys)[0])
    grammars = empirical_grammars(trials, symbols, order, _counts(trials))
    if not force_grammar:
        check_sufficient(trials, len(symbols), order, _counts(trials))
    return _study(replace(responses, trials=trials), grammars, "empirical", keys)


def _symbols_seen(responses: Responses) -> list[str]:
    """The targets in natural order. One that shows only once is more likely a slip than a location."""
    target = responses.trials["target"][_counts(responses.trials)].dropna()
    symbols = natural_order(target.unique())
    if target.empty:
        raise responses.table.lacks("target", _NEEDS_TARGET)
    check_locations(symbols, responses.table.name)
    if len(target) >= 20 * len(symbols):
        cause = "occurs only once. Correct it, or name all the locations with --locations."
        responses.table.refuse(~target.duplicated(keep=False), target, cause)
    return symbols


def _location_names(locations: int | Sequence[str] | str | None) -> list[str]:
    names = split_items(str(locations) if isinstance(locations, int) else locations)
    if len(names) == 1 and names[0].isdecimal():
        if not 2 <= int(names[0]) <= 16:
            raise InputError(f"--locations must be from 2 to 16, not {names[0]}.")
        names = [str(position) for position in range(int(names[0]))]
    if names:
        check_locations(names, "--locations")
    return names


def _p_target_study(responses: Responses, symbols: Sequence[str]) -> Study:
    trials = responses.trials
    if "p_target" not in trials:
        raise responses.table.lacks("p_target", "Give --grammar, or name it with --column p_target=NAME.")
    trials = trials.assign(
        left_out=leave_out(trials["left_out"], trials["p_target"].isna(), _NO_P),
        target_index=0,
        response_index=np.where(trials["correct"].fillna(False), 0, -1),
        grammar_index=0,
        context_index=0,
    )
    grammar = uniform_grammar(symbols)
    contexts = grammar.start[None].astype(np.float32)
    return Study(replace(responses, trials=trials).finished(), (grammar,), contexts, "p_target")


def _given_study(data: Source, keyed: KeyedGrammars, force: bool, options: dict[str, Any]) -> Study:
    symbols = next(iter(keyed.grammars.values())).symbols
    responses = load_responses(data, keep_if_present=keyed.keys, symbols=symbols, **options)
    columns = {normal_name(column): column for column in responses.trials}
    shared = [at for at, key in enumerate(keyed.keys) if key in columns]
    available = {tuple(key[at] for at in shared): grammar for key, grammar in keyed.grammars.items()}
    if len(available) < len(keyed.grammars):
        lacking = next(key for key in keyed.keys if key not in columns)
        raise responses.table.lacks(lacking, "The grammar's file needs it to tell its grammars apart.")
    keys = tuple(columns[keyed.keys[at]] for at in shared)
    available = {tuple(map(str.lower, key)): grammar for key, grammar in available.items()} | available

    def lookup(key: tuple[str, ...]) -> Grammar | None:
        return available.get(key) or available.get(tuple(map(str.lower, key)))

    groups, values = _key_groups(responses.trials, keys)
    known = pd.Series(np.array([lookup(key) is not None for key in values])[groups], responses.trials.index)
    if (needed := ~known & ~_filtered(responses.trials)).any():
        key = listing(f"{k} {v!r}" for k, v in zip(keys, values[groups[needed.argmax()]], strict=True))
        raise InputError(
            f"{responses.table.place(needed.idxmax())}: the grammar's file has nothing for {key}."
        )
    responses = _with_locations(_without(responses, ~known, "filtered out, and with no grammar"), symbols)
    groups, values = _key_groups(responses.trials, keys)
    grammars = [grammar for grammar in map(lookup, values) if grammar]
    responses = replace(responses, trials=responses.trials.assign(grammar_index=groups))
    if not force:
        _check_transposed(responses, grammars)
    return _study(responses, grammars, "given", keys, check=not force)


def _key_groups(trials: pd.DataFrame, keys: Sequence[str]) -> tuple[NDArray[np.int64], list[tuple[str, ...]]]:
    """Each trial's group, and each group's key values, in order of appearance."""
    if not keys:
        return np.zeros(len(trials), dtype=np.int64), [()]
    text = trials[list(keys)].apply(key_text)
    groups = text.groupby(list(keys), sort=False).ngroup().to_numpy()
    return groups, list(text.drop_duplicates().itertuples(index=False, name=None))


def _filtered(trials: pd.DataFrame) -> pd.Series:
    return trials["left_out"].str.startswith(FILTERED)


def _counts(trials: pd.DataFrame) -> NDArray[np.bool_]:
    """The trials whose targets speak for the grammar: all but whole runs or long stretches filtered out.

    Practice may follow another grammar, whereas dropping scattered trials would bias the frequencies.
    """
    filtered = _filtered(trials)
    stretch = ((filtered != filtered.shift()) | (trials["run"].diff() != 0)).cumsum()
    whole = filtered.groupby(trials["run"]).transform("all") | (
        stretch.groupby(stretch).transform("size") >= 10
    )
    return (~(filtered & whole)).to_numpy()


def _without(responses: Responses, rows: pd.Series, reason: str) -> Responses:
    if not rows.any():
        return responses
    trials = responses.trials[~rows]
    trials = trials.assign(run=number_runs(trials, trials["run"].diff() != 0))
    return replace(responses, trials=trials, notes=(*responses.notes, *dropped(rows, reason)))


def _with_locations(responses: Responses, symbols: Sequence[str]) -> Responses:
    """Add target_index and response_index, and leave out keys that are no location."""
    trials, table = responses.trials, responses.table
    if trials["target"].isna().any():
        raise table.lacks("target", _NEEDS_TARGET)
    coding = match_symbols(trials["target"][~_filtered(trials)].unique(), symbols, table.name)
    target, response = (trials[role].str.lower().map(coding) for role in ("target", "response"))
    cause = f"is not one of the locations {listing(symbols, 16)}. Map it with --keys, or use --where."
    table.refuse(target.isna() & ~_filtered(trials), trials["target"], cause)
    trials = trials.assign(
        left_out=leave_out(trials["left_out"], trials["response"].notna() & response.isna(), _OUTSIDE),
        target_index=target.fillna(-1).astype(np.int64),
        response_index=response.fillna(-1).astype(np.int64),
    )
    names = (
        f"{label}={symbol}" if label != symbol.lower() else symbol
        for label, symbol in zip(coding, symbols, strict=True)
    )
    notes = (*responses.notes, f"Locations, in order: {listing(names, 16)}.")
    return _without(
        replace(responses, trials=trials, notes=notes), target.isna(), "filtered out, and no location"
    )


def _check_transposed(responses: Responses, grammars: Sequence[Grammar]) -> None:
    """Stop if a first-order matrix, read the other way round, explains the targets and as given does not."""
    trials = responses.trials
    target = trials["target_index"].to_numpy()
    usable = _counts(trials) & (position_in_run(trials) > 0)
    gains = {}
    for number, rows in trials.groupby("grammar_index").indices.items():
        grammar, rows = grammars[number], rows[usable[rows]]
        if sorted(grammar.emits) == list(range(len(grammar.symbols))) and len(rows):
            given = grammar.prediction[np.argsort(grammar.emits)] + 1e-3
            readings = (given, given.T, np.ones_like(given))
            fits = [
                np.log(m / m.sum(axis=1, keepdims=True))[target[rows - 1], target[rows]] for m in readings
            ]
            gains[rows[0]] = (fits[1].sum() - fits[0].sum(), fits[1].sum() - fits[2].sum(), len(rows))
    suspects = [(row, *gain) for row, gain in gains.items()]
    if gains:
        suspects.append((max(gains, key=gains.__getitem__), *np.sum(list(gains.values()), axis=0)))
    for row, gain, over_chance, size in suspects:
        if gain > 10 + 0.02 * size and over_chance > 0:
            raise InputError(
                f"{responses.table.place(trials.index[row])}: the targets of participant "
                f"{trials['participant'].iloc[row]!r} fit the grammar's transpose far better than the "
                f"grammar ({gain / size / np.log(2):.2f} bits a trial). "
                "Swap `from` and `to`, or give --force-grammar."
            )


def _study(
    responses: Responses, grammars: Sequence[Grammar], kind: Kind, keys: tuple[str, ...], check: bool = False
) -> Study:
    """Add the contexts, leaving out the trials that have none."""
    trials, notes = responses.trials, responses.notes
    filtered = filter_contexts(trials, grammars)
    needs = np.array([grammar.order for grammar in grammars])[trials["grammar_index"]]
    has_context = position_in_run(trials) >= needs
    tested = has_context & _counts(trials)
    if check and (forbidden := tested & (filtered.p == 0)).any():
        row = forbidden.argmax()
        before = " ".join(trials["target"].iloc[row - needs[row] : row])
        cause = f"cannot follow {before!r} in the grammar. Check both, or give --force-grammar."
        responses.table.refuse(pd.Series(forbidden, trials.index), trials["target"], cause)
    if check and tested.sum() >= 100:
        excess = -np.log2(filtered.p[tested] * len(grammars[0].symbols)).mean()
        if excess > 0.05:
            notes += (
                f"The grammar predicts the targets {excess:.2f} bits a trial worse than guessing does.",
            )
    if not has_context.any():
        raise InputError(
            f"{responses.table.name}: no trial has a context, which takes consecutive trial numbers "
            "within a block. Name a column that counts only the trials with --column trial=NAME."
        )
    trials = trials.assign(
        left_out=leave_out(trials["left_out"], ~has_context, NO_CONTEXT), context_index=filtered.index
    )
    frame = replace(responses, trials=trials, notes=notes).finished()
    return Study(frame, tuple(grammars), filtered.contexts, kind, keys)
