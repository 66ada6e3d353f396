"""The observer's posterior after each recorded sample."""

from collections.abc import Mapping, Sequence

import jax
import numpy as np
import pandas as pd

from ..data.errors import InputError
from ..data.grammar_files import GrammarSource, read_grammar
from ..data.labels import Pairs
from ..data.samples import read_samples
from ..data.table import Source
from ..models.hierarchy import check_values
from ..models.observer import IMPOSSIBLE, Observer, chain_of, evidence
from ..models.parameters import positive, rate
from ..models.sample_model import running_beliefs

_SETTABLE = {"kappa": positive("kappa", "HalfNormal(1)")} | {
    name: rate(name, "Beta(1, 1)") for name in Observer._fields[1:6]
}


def beliefs(
    samples: Source,
    grammar: GrammarSource = "cho-lewis",
    *,
    set: Mapping[str, float] | None = None,
    column: Pairs | None = None,
    where: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """The samples, with each symbol's probability. Parameters that are not set are the paper's."""
    check_values(_SETTABLE, set or {})
    table, task = read_samples(samples, column=column, where=where), read_grammar(grammar)
    angle, observer = (
        table["angle"].to_numpy(),
        Observer(**{name: float(value) for name, value in (set or {}).items()}),
    )
    with jax.enable_x64():
        seen, opens = evidence(angle, ~np.isnan(angle)), (table["trial"].diff() != 0).to_numpy()
        posterior, log_probability = jax.device_get(
            running_beliefs(chain_of(task), task.angles, observer, seen, opens)
        )
    if (impossible := log_probability < IMPOSSIBLE / 2).any():
        row = impossible.argmax()
        raise InputError(
            f"Sample {row + 1}, of trial {table['trial'].iloc[row]}, is impossible "
            "under this grammar and these rates. Set false_positive and false_negative above zero."
        )
    return table.assign(
        **{f"p_{name}": p for name, p in zip((*task.symbols, "centre"), posterior.T, strict=True)}
    )
