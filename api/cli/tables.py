"""Commands that show input as it is understood, and the options with which responses are read."""

from typing import Annotated, Literal

from cyclopts import Parameter

from ..data.errors import InputError
from .app import app, print_table, read
from .options import Columns, Where, given, repeated

Data = Annotated[str, Parameter(help="Files or a folder: CSV, TSV, xlsx, gzip, Parquet or jsPsych JSON.")]
RtUnit = Annotated[
    Literal["ms", "s", "steps"] | None, Parameter(help="The unit of a time whose name has none.")
]
Keys = Annotated[
    list[str] | None, repeated("KEY=LOCATION", "Each key's location (s=0,d=1), or the keys in order (s,d).")
]
AnswerKeys = Annotated[list[str] | None, repeated("KEY=ANSWER", "What each answer means, as in 1=yes,2=no.")]
Deadline = Annotated[str | None, Parameter(metavar="MS", help="The deadline in milliseconds, or its column.")]
MinRt = Annotated[
    float | None, Parameter(metavar="MS", help="Faster responses are anticipations. 80 ms by default.")
]
Keep = Annotated[list[str] | None, repeated("COLUMN", "A further column to keep.")]
Holdout = Annotated[str | None, Parameter(metavar="COLUMN", help="A column that is 1 for rows to hold out.")]
PValues = Annotated[
    list[str] | None, repeated("LABEL=P", "The probability of a label in the p_target column.")
]
Order = Annotated[int | None, Parameter(help="Targets in a context, for an empirical or learned grammar.")]
Split = Annotated[list[str] | None, repeated("COLUMN", "A separate empirical grammar for each value.")]
ForceGrammar = Annotated[
    bool | None, Parameter(negative=(), help="Use the grammar even if the targets do not follow it.")
]
Locations = Annotated[
    str | None, Parameter(help="For a grammar from the trials: how many locations, or their names in order.")
]


@read.command
def responses(
    *data: Data,
    grammar: str | None = None,
    column: Columns = None,
    where: Where = None,
    rt_unit: RtUnit = None,
    keys: Keys = None,
    deadline: Deadline = None,
    min_rt: MinRt = None,
    keep: Keep = None,
    holdout: Holdout = None,
    p_values: PValues = None,
    order: Order = None,
    split: Split = None,
    force_grammar: ForceGrammar = None,
    locations: Locations = None,
) -> None:
    """Print trial logs as one table, with the reason for each trial that a fit would leave out.

    Parameters
    ----------
    grammar
        Also match the trials to this grammar: cho-lewis, a file, empirical, learned or p_target.
    """
    from ..data.responses import read_responses
    from ..data.study import read_study

    options = given(column=column, where=where, rt_unit=rt_unit, keys=keys, deadline=deadline, min_rt=min_rt)
    options |= given(keep=keep, holdout=holdout, p_values=p_values)
    of_grammar = given(order=order, split=split, force_grammar=force_grammar, locations=locations)
    if grammar is None and of_grammar:
        raise InputError(f"--{next(iter(of_grammar)).replace('_', '-')} needs --grammar.")
    print_table(
        read_study(data, grammar, **of_grammar, **options).trials
        if grammar
        else read_responses(data, **options)
    )


@read.command
def judgements(
    *data: Data,
    column: Columns = None,
    where: Where = None,
    keys: AnswerKeys = None,
    keep: Keep = None,
    holdout: Holdout = None,
) -> None:
    """Print judgements as one table."""
    from ..data.judgements import read_judgements

    print_table(
        read_judgements(data, **given(column=column, where=where, keys=keys, keep=keep, holdout=holdout))
    )


@app.command
def grammar(grammar: str, /, *, horizon: int | None = None) -> None:
    """Print each transition's surprisal, entropy and entropy reduction, in bits.

    Parameters
    ----------
    grammar
        cho-lewis, a TOML file, or a from,to,p table.
    horizon
        How many targets ahead entropy reduction looks: by default to the sentence's end, or else 1.
    """
    from ..data.information import grammar_table

    print_table(grammar_table(grammar, horizon))
