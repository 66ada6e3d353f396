"""Pothos & Bailey: the worked example, both tables and the two extensions."""

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu, pearsonr

from ...data.stimuli import REBER_ALLEN
from ...models.judgement_simulation import simulate_judgements
from ...models.scores import score
from ...models.training_sets import predict_accuracy, sample_training_sets
from ..figures import BLUE, ORANGE, panels
from ..page import Block, Figure, Section, Table
from .claims import Chapter, Claim, correlation, exact, untestable

SOURCE = "Pothos & Bailey"
EXAMPLE = ["MSSV", "MSSSSX", "MSVRV"]
TABLE_1 = {"letters": (-0.577, "0.000"), "shapes": (-0.613, "0.000"), "cities": (-0.381, "0.006")}
TABLE_2 = {
    "grammatical": -0.630,
    "chunk_strength": -0.436,
    "anchor_strength": -0.515,
    "chunk_novelty": 0.378,
    "anchor_novelty": -0.022,
}
ORDERS = 40  # of the test list, for online scoring

type Part = tuple[list[Block], list[Claim]]


def _example() -> Part:
    table = score(["MSV", "QM"], EXAMPLE, fragments=True)
    s = table.drop_duplicates("fragment").set_index("fragment")["s"]
    third = -(np.log2(1 / 3) + 2 * np.log2(2 / 3)) / 3
    claims = [
        exact(
            SOURCE,
            "Worked example: S(b), S(bM), S(bMS), S(e)",
            [0, 0, third, third],
            s[["^", "^M", "^MS", "$"]],
        ),
        exact(SOURCE, "Worked example: S(bQ), an unseen fragment", [np.log2(5)], s[["^Q"]]),
    ]
    caption = (
        f"The worked example, after training on {', '.join(EXAMPLE)}; ^ is the paper's b and $ its e. For QM "
        "the paper counts five continuations, leaving out the training symbols X and R. We count seven."
    )
    return [Table(table[table["string"] == "MSV"], caption)], claims


def _table_two(scores: pd.DataFrame) -> Part:
    ours = {name: scores["s_average"].corr(scores[name]) for name in TABLE_2}
    shown = pd.DataFrame(
        {"Measure": list(ours), "Computed": list(ours.values()), "Printed": list(TABLE_2.values())}
    )
    caption = (
        "Table 2: correlations of average S over Reber & Allen's 50 test strings. The printed sign for chunk "
        "novelty is unclear, and is taken as positive. Whether the paper used these very strings is "
        "unconfirmed."
    )
    claims = [
        correlation(SOURCE, f"Table 2: average S with {name}", TABLE_2[name], r) for name, r in ours.items()
    ]
    return [Table(shown, caption)], claims


def _table_one(scores: pd.DataFrame) -> Part:
    figure, axes = panels(len(TABLE_1))
    rows, claims = [], []
    for seed, (axis, (name, (printed, p))) in enumerate(zip(axes, TABLE_1.items(), strict=True)):
        answers = simulate_judgements(REBER_ALLEN, REBER_ALLEN, 10, seed=seed)
        yes = scores["string"].map(10 * answers.groupby("string")["response"].mean())
        result = pearsonr(scores["s_average"], yes)
        axis.plot(scores["s_average"], yes, "o", color=BLUE, markersize=4, alpha=0.6)
        axis.set(title=f"simulated study {seed + 1}", xlabel="average S (bits)", ylabel="yes, of 10")
        rows.append((name, printed, p, result.statistic, f"{result.pvalue:.3f}"))
        claim = f"Table 1: average S with people's endorsements of {name}"
        claims.append(untestable(SOURCE, claim, f"{printed:.3f}", f"{result.statistic:.3f} (simulated)"))
    shown = pd.DataFrame(rows, columns=["Experiment", "Printed r", "Printed p", "Simulated r", "Simulated p"])
    caption = (
        "Table 1 as printed, beside the same analysis of ten simulated participants. The human data could "
        "not be found. The simulation has an effect of S built in, so it shows the analysis and is no "
        "evidence."
    )
    return [Table(shown, caption), Figure(figure, "Simulated data: one dot a test string.")], claims


def _auc(rows: pd.DataFrame) -> float:
    wrong, right = (rows["s_average"][rows["grammatical"] == kind] for kind in (0, 1))
    return mannwhitneyu(wrong, right).statistic / (len(wrong) * len(right))


def _extensions() -> Part:
    trials = simulate_judgements(REBER_ALLEN, REBER_ALLEN, ORDERS).drop(columns="response")
    figure, (online, sets) = panels(2)
    curves = {}
    for label, learns, colour, marker in (
        ("training only", False, BLUE, "o-"),
        ("online", True, ORANGE, "s--"),
    ):
        scores = score(trials, REBER_ALLEN, measures=["s_average"], online=learns)
        curves[label] = scores.groupby((trials["trial"] - 1) // 10 * 10 + 5.5).apply(_auc)
        online.plot(curves[label], marker, color=colour, label=label)
    online.set(title="Online generalisation", xlabel="position in the test", ylabel="AUC of average S")
    online.legend()
    table = predict_accuracy(REBER_ALLEN, sample_training_sets(REBER_ALLEN, 20, 40, 9, exclude=REBER_ALLEN))
    sets.plot(table["information"], table["accuracy"], "o", color=BLUE, markersize=4)
    sets.set(title="Training sets of 20 strings", xlabel="information (bits)", ylabel="predicted accuracy")
    caption = (
        "The two proposed extensions, as predictions. Left: how well S tells grammatical strings from the "
        "rest, if each test string joins the training list or not. Right: sets of one size that carry more "
        "or less."
    )
    last = "AUC at the end {:.2f}, against {:.2f} (simulated)".format(
        *(curves[name].iloc[-1] for name in ("online", "training only"))
    )
    r = table["information"].corr(table["accuracy"])
    return [Figure(figure, caption)], [
        untestable(SOURCE, "Extension: S can model online generalisation", "a proposal", last),
        untestable(
            SOURCE,
            "Extension: a set's information predicts accuracy",
            "a proposal",
            f"r = {r:.2f} (simulated)",
        ),
    ]


def chapter() -> Chapter:
    scores = score(REBER_ALLEN, REBER_ALLEN)
    parts = _example(), _table_two(scores), _table_one(scores), _extensions()
    section = Section(SOURCE, [block for blocks, _ in parts for block in blocks])
    return Chapter([section], [claim for _, claims in parts for claim in claims])
