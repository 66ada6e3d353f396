"""Cho & Lewis's grammar, screen and perception module: Figures 3 to 5 and Table 2."""

import jax
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...data.chains import stationary
from ...data.grammar import Grammar
from ...data.grammar_files import read_grammar
from ...data.information import grammar_table
from ...inference.beliefs import beliefs
from ...models.observer import Observer
from ...models.sampling import draw_sample
from ..figures import BLUE, GREEN, GREY, INK, VERMILION, panels
from ..page import Block, Figure, Section, Table
from .claims import Chapter, Estimate, exact, positive
from .stages import Scale

SOURCE = "Cho & Lewis"
# The target f after each first word: its name in the paper, colour and line.
CONTEXTS = {"a": ("HiE/HiS", VERMILION, "-"), "b": ("LoE/HiS", BLUE, "--"), "c": ("LoE/LoS", GREEN, ":")}
MODULES = {"M1": {}, "M2": {"kappa": 3.0}, "M3": {"eta_noise": 0.2}}
STEPS = 50
# Table 2 as printed, in nats.
PRINTED = pd.DataFrame(
    [
        ("a", "d", 0.083, 1.386, 1.386),
        ("a", "f", 0.417, 1.386, 1.386),
        ("b", "f", 0.417, 1.386, 0.562),
        ("b", "g", 0.417, 0.288, 0.562),
        ("c", "f", 0.417, 0.288, 0.562),
        ("c", "g", 0.417, 1.386, 0.562),
    ],
    columns=["from", "to", "unigram", "surprisal", "entropy"],
)


def _node(axis: Axes, x: float, y: float, text: str) -> None:
    axis.text(x, y, text, ha="center", va="center", bbox={"boxstyle": "circle", "fc": "white", "ec": INK})


def _layout(grammar: Grammar) -> Figure:
    figure, (graph, screen) = panels(2, height=3.4)
    first, second = np.flatnonzero(~grammar.ends), np.flatnonzero(grammar.ends)
    place = {
        state: np.array([column, height])
        for column, states in enumerate((first, second))
        for state, height in zip(states, np.linspace(1, 0, len(states)), strict=True)
    }
    for state in first:
        graph.text(-0.12, place[state][1], f"{grammar.start[state]:.2f}", ha="right", va="center")
        for after in np.flatnonzero(grammar.transition[state]):
            p, ends = grammar.transition[state, after], np.array([place[state], place[after]])
            graph.plot(*ends.T, color=GREY, linewidth=4 * p)
            x, y = np.array([0.76, 0.24]) @ ends
            graph.text(x, y, f"{p:g}", fontsize=8, ha="center", backgroundcolor="white")
    for state, (x, y) in place.items():
        _node(graph, x, y, grammar.states[state])
    for symbol, angle in zip(grammar.symbols, grammar.angles, strict=True):
        _node(screen, np.cos(angle), np.sin(angle), symbol)
    screen.plot(0, 0, "+", color=INK, markersize=14)
    graph.set(title="The grammar (Figure 3)", xlim=(-0.35, 1.15), ylim=(-0.1, 1.1))
    screen.set(title="The screen (Figure 4)", xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect=1)
    for axis in (graph, screen):
        axis.set_axis_off()
    return Figure(figure, "Each sentence has two targets, and a centre trial follows every target.")


def _table_two(grammar: Grammar) -> pd.DataFrame:
    table = grammar_table(grammar).merge(PRINTED[["from", "to"]])
    share = stationary(grammar.transition) * grammar.ends
    unigram = pd.Series(share / share.sum(), grammar.states)
    nats = table[["surprisal", "entropy"]] * np.log(2)
    return table[["from", "to"]].assign(unigram=table["to"].map(unigram)).join(nats)


def _posteriors(grammar: Grammar, values: dict[str, float], blocks: int) -> dict[str, np.ndarray]:
    """For each context, [block, step] the posterior of f while it is shown."""
    rng, centre, f = np.random.default_rng(0), len(grammar.symbols), grammar.symbols.index("f")
    kinds = grammar.emits[np.argwhere(grammar.transition * ~grammar.ends[:, None])]
    sentences = np.concatenate([rng.permutation(kinds) for _ in range(blocks)])
    targets = np.column_stack([sentences.ravel(), np.full(sentences.size, centre)]).repeat(STEPS)
    seen = jax.jit(draw_sample)(rng.random((2, len(targets))), targets, grammar.angles, Observer(**values))
    angle = np.where(seen.ring, np.arctan2(seen.sin, seen.cos), np.nan)
    samples = pd.DataFrame({"trial": np.arange(len(targets)) // STEPS, "angle": angle})
    second = beliefs(samples, grammar, set=values)["p_f"].to_numpy().reshape(-1, 4, STEPS)[:, 2]
    return {name: second[(sentences == (grammar.symbols.index(name), f)).all(axis=1)] for name in CONTEXTS}


def chapter(scale: Scale) -> Chapter:
    grammar = read_grammar("cho-lewis")
    table, claims = _table_two(grammar), []
    for column in ("unigram", "surprisal", "entropy"):
        claims.append(exact(SOURCE, f"Table 2: {column}", PRINTED[column].tolist(), table[column]))
    figure, axes = panels(len(MODULES))
    for axis, (module, values) in zip(axes, MODULES.items(), strict=True):
        curves, steps = _posteriors(grammar, values, scale.blocks), np.arange(1, STEPS + 1)
        for name, (label, colour, line) in CONTEXTS.items():
            mean, se = curves[name].mean(axis=0), curves[name].std(axis=0) / scale.blocks**0.5
            axis.plot(steps, mean, line, color=colour, label=f"after {name}: {label}")
            axis.fill_between(steps, mean - se, mean + se, color=colour, alpha=0.25, linewidth=0)
        observer = Observer(**values)
        title = f"{module}: kappa {observer.kappa:g}, eta_noise {observer.eta_noise:g}"
        axis.set(title=title, xlabel="step", ylabel="posterior of f", ylim=(0, 1.02))
        a, b, c = (Estimate.of(curves[name].mean(axis=1)) for name in CONTEXTS)
        claims.append(
            positive(SOURCE, f"Figure 5, {module}: less surprisal raises the mean posterior", c.minus(b))
        )
        if module == "M1":
            claims.append(positive(SOURCE, "Figure 5, M1: less entropy raises it, weakly", b.minus(a)))
    axes[0].legend()
    both = table.merge(PRINTED, on=["from", "to"], suffixes=("", ", printed"))
    both = both[["from", "to", *sorted(both.columns[2:])]].round(3).astype(str)
    caption = (
        f"Figure 5. The mean and standard error over {scale.blocks} trials of each context, with {STEPS} "
        "samples of every symbol. E is entropy and S is surprisal."
    )
    blocks: list[Block] = [
        _layout(grammar),
        Table(both, "Table 2, in nats. Unigram is the target's share of second words."),
        Figure(figure, caption),
    ]
    return Chapter([Section("Cho & Lewis: perception", blocks)], claims)
