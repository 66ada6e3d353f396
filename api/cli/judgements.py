"""Commands on strings and judgements."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ..data.errors import InputError
from .app import app, fit, print_table, simulate
from .options import Columns, Out, Overwrite, Priors, Seed, Set, Settings, Where, given, repeated
from .tables import AnswerKeys, Data, Holdout

strings = app.command(App(name="strings", help="Make and test strings with a finite-state grammar."))

Test = Annotated[str, Parameter(help="Test strings: a table, a .txt list, or reber-allen.")]
Training = Annotated[str, Parameter(help="Training strings: a table, a .txt list, or reber-allen.")]
Grammar = Annotated[str, Parameter(help="reber-allen, or a table of from, symbol, to, to_is_accepting.")]
Formula = Annotated[
    str | None, Parameter(help="As in lme4, such as 's_average * group + (1 | participant) + (1 | item)'.")
]
TrainingWhere = Annotated[list[str] | None, repeated("COLUMN=VALUE", "The rows that are training.")]
TrainingBy = Annotated[
    list[str] | None, repeated("COLUMN", "What picks a row's training list; by default, shared columns.")
]
Separator = Annotated[
    str | None,
    Parameter(
        allow_leading_hyphen=True, help="What divides symbols; by default a space, if strings have any."
    ),
]
Map = Annotated[
    Annotated[list[str] | None, repeated("TEST=TRAINING", "The training symbol for a test symbol.")],
    Parameter(name="--map"),
]
AlphabetSize = Annotated[
    int | None, Parameter(help="Continuations of an unseen fragment, the end of the string included.")
]
Online = Annotated[bool | None, Parameter(negative=(), help="Each test string joins training for the next.")]
Untrained = Annotated[
    bool | None, Parameter(negative=(), help="Take those with no training list for untrained controls.")
]
Flag = Annotated[bool | None, Parameter(negative=())]
Ratings = Annotated[
    int | None, Parameter(help="Points on a rating scale. By default, answers are yes or no.")
]
Between = Annotated[
    str | None,
    Parameter(help="A column of the test list; each participant gets the rows with one of its values."),
]
MaxLength = Annotated[int, Parameter(help="The most symbols in a string.")]
MinLength = Annotated[int, Parameter(help="The fewest symbols in a string.")]


@app.command
def score(
    test: Test,
    /,
    *,
    training: Training,
    measure: Annotated[list[str] | None, repeated("NAME", "Only these measures.")] = None,
    grammar: Grammar | None = None,
    fragments: Flag = None,
    column: Columns = None,
    where: Where = None,
    training_where: TrainingWhere = None,
    training_by: TrainingBy = None,
    separator: Separator = None,
    mapping: Map = None,
    alphabet_size: AlphabetSize = None,
    online: Online = None,
    untrained: Untrained = None,
) -> None:
    """Print S-measures, chunk measures and similarity for each test string (CSV on stdout).

    Parameters
    ----------
    fragments
        Print each anchored fragment's S instead.
    """
    options = given(**locals())
    from ..models.scores import score

    print_table(score(**given(measures=options.pop("measure", None)), **options))


@simulate.command(name="judgements")
def simulate_judgements(
    test: Test,
    /,
    *,
    training: Training,
    out: Path,
    participants: int | None = None,
    formula: Formula = None,
    set: Set = None,
    ratings: Ratings = None,
    between: Between = None,
    separator: Separator = None,
    mapping: Map = None,
    alphabet_size: AlphabetSize = None,
    online: Online = None,
    untrained: Untrained = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write judgements drawn from the endorsement model.

    Parameters
    ----------
    out
        The CSV file to write.
    participants
        How many; by default, those that the lists name.
    """
    options = given(**locals())
    from ..models.judgement_simulation import simulate_judgements

    simulate_judgements(**options)


@fit.command(name="judgements")
def fit_judgements(
    *data: Data,
    training: Training | None = None,
    out: Out | None = None,
    formula: Formula = None,
    theories: Flag = None,
    holdout: Holdout = None,
    set: Set = None,
    prior: Priors = None,
    column: Columns = None,
    where: Where = None,
    keys: AnswerKeys = None,
    training_where: TrainingWhere = None,
    training_by: TrainingBy = None,
    grammar: Grammar | None = None,
    separator: Separator = None,
    mapping: Map = None,
    alphabet_size: AlphabetSize = None,
    online: Online = None,
    untrained: Untrained = None,
    chains: int | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    target_accept: float | None = None,
    seed: Seed | None = None,
    settings: Settings = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit the endorsement model to yes/no answers, counts or ratings.

    Parameters
    ----------
    theories
        Also rank S-measure, chunk strength, novelty, similarity, grammaticality and chance.
    chains
        4 by default.
    draws
        In each chain; 1000 by default.
    warmup
        Tuning steps in each chain; 300 by default.
    target_accept
        0.8 by default. Raise it if there are divergences.
    """
    options = given(**locals())
    from ..data.settings import read_settings

    if out is None and (settings is None or "out" not in read_settings(settings)):
        raise InputError("Say where the fit goes with --out DIR.")
    from ..reports.fitting import fit_judgements

    fit_judgements(**options)


@app.command
def endorse(fit: Path, test: Test | None = None, /, *, seed: Seed = 0) -> None:
    """Print the endorsement that a fit of judgements predicts for each string (CSV on stdout).

    Parameters
    ----------
    fit
        A folder written by `seqbayes fit judgements`.
    """
    from ..inference.judgement_prediction import predict_judgements

    print_table(predict_judgements(fit, test, seed=seed))


@app.command
def accuracy(test: Test, /, *, training: str, set: Set = None, separator: Separator = None) -> None:
    """Print the information in each of several training sets, and the accuracy it predicts (CSV on stdout).

    Parameters
    ----------
    training
        A table of `set` and `string`, such as `seqbayes strings sets` prints.
    """
    from ..models.training_sets import predict_accuracy

    print_table(predict_accuracy(test, training, set=set, separator=separator))


@strings.command(name="list")
def list_strings(*, grammar: Grammar, max_length: MaxLength, min_length: MinLength = 1) -> None:
    """Print every grammatical string."""
    from ..data.stimuli import grammar_strings

    print_table(grammar_strings(grammar, max_length, min_length))


@strings.command
def sample(
    *,
    grammar: Grammar,
    count: int,
    max_length: MaxLength,
    min_length: MinLength = 1,
    violations: int = 0,
    seed: Seed = 0,
) -> None:
    """Print different strings at random.

    Parameters
    ----------
    count
        How many.
    violations
        Make them ungrammatical, with exactly this many symbols to replace to mend each.
    """
    from ..data.stimuli import grammar_strings

    print_table(
        grammar_strings(grammar, max_length, min_length, count=count, violations=violations, seed=seed)
    )


@strings.command
def check(test: Test, /, *, grammar: Grammar, separator: Separator = None) -> None:
    """Print whether each string is grammatical, and its number of violations."""
    from ..data.stimuli import check_strings

    print_table(check_strings(test, grammar, separator=separator))


@strings.command
def choose(
    candidates: str | None = None,
    /,
    *,
    training: Training,
    count: int,
    decorrelate: Annotated[list[str], repeated("MEASURE,...", "Measures to pull apart.")],
    balance: Annotated[
        list[str] | None,
        repeated("MEASURE,...", "Measures to match across grammaticality; all others by default."),
    ] = None,
    grammar: Grammar | None = None,
    max_length: MaxLength | None = None,
    separator: Separator = None,
    seed: Seed = 0,
) -> None:
    """Print test strings on which chosen measures are uncorrelated, and the rest balanced.

    Parameters
    ----------
    candidates
        Strings to choose from. By default they are drawn from --grammar.
    count
        How many; half are grammatical.
    """
    options = given(**locals())
    from ..models.item_choice import choose_strings

    print_table(choose_strings(**options))


@strings.command
def sets(
    *,
    grammar: Grammar,
    size: int,
    max_length: MaxLength,
    sets: int = 20,
    exclude: str | None = None,
    seed: Seed = 0,
) -> None:
    """Print training sets of one size, from one string repeated to all different.

    Parameters
    ----------
    size
        Strings in each set.
    sets
        How many sets.
    exclude
        A list of strings to keep out, such as the test list.
    """
    from ..models.training_sets import sample_training_sets

    print_table(sample_training_sets(grammar, size, sets, max_length, exclude=exclude, seed=seed))
