"""Cho & Lewis's trained agents: Figures 7 to 10 and the mean reward, with our default agent beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.information import grammar_table
from ...models.task import DEADLINE
from ..figures import GREY, INK, panels
from ..page import Block, Figure, Section, Table
from .agent_tests import READINGS, Agent, default_agent, papers_agents
from .claims import Chapter, Claim, Estimate, at_least, positive, untestable
from .perception import CONTEXTS, SOURCE
from .stages import Scale

PAPERS_REWARDS = (0.485, 0.566, 0.591)
PAPERS, OURS = "paper's recipe", "default agent"
_REWARDS = (-5, -1, -0.5, 0, 0.25, 0.5, 0.75)

type Tested = Mapping[str, pd.DataFrame]  # each agent's trials


def _on_f(trials: pd.DataFrame, context: str) -> pd.DataFrame:
    return trials[(trials["target"] == "f") & (trials["context"] == context)]


def _training(agents: Sequence[Agent], ours: float) -> Figure:
    figure, axes = panels(len(READINGS))
    for axis, reading in zip(axes, READINGS, strict=True):
        axis.axhspan(min(PAPERS_REWARDS), max(PAPERS_REWARDS), color=GREY, alpha=0.3, lw=0, label="the paper")
        axis.axhline(ours, color=INK, linestyle="--", linewidth=0.8, label=OURS)
        for agent in (agent for agent in agents if agent.reading == reading):
            steps = (np.arange(len(agent.curve)) + 0.5) / len(agent.curve) * agent.steps / 1e6
            axis.plot(steps, agent.curve, label=f"seed {agent.seed}")
        axis.set(title=f"Timesteps counted {reading}", xlabel="million steps in all")
        axis.set_yscale("symlog", linthresh=1, linscale=3)
        axis.set_yticks(_REWARDS, map(str, _REWARDS))
        axis.minorticks_off()
        axis.set_ylabel("reward a target trial")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper")
    return Figure(figure, "Figure 7. Reward during training. The scale is compressed below -1.")


def _histograms(tested: Tested, measures: Mapping[str, str], bins: np.ndarray, caption: str) -> Figure:
    figure, axes = panels(len(tested) * len(measures), columns=len(measures), height=2.5)
    cells = [(agent, measure) for agent in tested for measure in measures]
    for axis, (agent, measure) in zip(axes, cells, strict=True):
        for context, (label, colour, line) in CONTEXTS.items():
            values = _on_f(tested[agent], context)[measure].dropna()
            shares = np.histogram(values, bins)[0] / max(len(values), 1)
            axis.stairs(
                shares, bins, color=colour, linestyle=line, linewidth=1.3, label=f"after {context}: {label}"
            )
            axis.plot(
                values.mean(), 1, "v", color=colour, transform=axis.get_xaxis_transform(), clip_on=False
            )
        axis.set_title(agent, pad=10)
        axis.set(xlabel=measures[measure], ylabel="share of trials", ylim=(0, None))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return Figure(figure, f"{caption} Triangles are means. A context in which an agent never looks is empty.")


def _selection(tested: Tested) -> Figure:
    figure, axes = panels(len(tested))
    steps = np.arange(1, DEADLINE + 1)
    for axis, (agent, trials) in zip(axes, tested.items(), strict=True):
        for context, (label, colour, line) in CONTEXTS.items():
            arrived = _on_f(trials, context)["arrival"].to_numpy()[:, None] <= steps
            axis.plot(steps, arrived.mean(axis=0), line, color=colour, label=f"after {context}: {label}")
        axis.set(title=agent, xlabel="step", ylabel="share with f selected", ylim=(-0.02, 1.02))
    axes[-1].legend()
    return Figure(figure, "Figure 9. The share of trials on which the target has been selected.")


def _effects(agent: str, trials: pd.DataFrame) -> list[Claim]:
    def means(column: pd.Series) -> list[Estimate]:
        return [Estimate.of(column[_on_f(trials, context).index]) for context in CONTEXTS]

    found: dict[str, Estimate] = {}
    for time in ("onset", "arrival"):
        a, b, c = means(trials[f"log_{time}"])
        found[f"Figure 8: surprisal delays log {time}"] = b.minus(c)
        found[f"Figure 8: entropy delays log {time}"] = a.minus(b)
    a, b, c = means(trials["log_onset"])
    found["Figure 8: surprisal delays onset more than entropy does"] = (
        Estimate(0, 0).minus(b, -2).minus(a).minus(c)
    )
    a, b, c = means((trials["arrival"].fillna(DEADLINE + 1).rsub(DEADLINE + 1)) / DEADLINE)
    found["Figure 9: less surprisal raises the mean share selected"] = c.minus(b)
    found["Figure 9: less entropy raises it"] = b.minus(a)
    _, b, c = means(trials["onset_entropy"])
    found["Figure 10: after more surprisal, the first look is made at a higher entropy"] = b.minus(c)
    return [positive(SOURCE, f"{claim} ({agent})", estimate) for claim, estimate in found.items()]


def _with_logs(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.assign(log_onset=np.log(trials["onset"]), log_arrival=np.log(trials["arrival"]))


def chapter(folder: Path, scale: Scale) -> Chapter:
    agents, ours = papers_agents(folder / "agents", scale), default_agent("cho-lewis", scale)
    best = max(agents, key=lambda agent: agent.reward)
    tested = {PAPERS: _with_logs(best.trials), OURS: _with_logs(ours)}
    claims = [
        at_least(
            SOURCE,
            f"Mean reward of three seeds ({PAPERS}, timesteps {reading})",
            PAPERS_REWARDS,
            [agent.reward for agent in agents if agent.reading == reading],
        )
        for reading in READINGS
    ] + _effects(PAPERS, tested[PAPERS])
    if scale.training_share < 1:
        claims = [untestable(*claim[:3], "training was cut short") for claim in claims]
    claims += [
        at_least(
            SOURCE,
            f"Our {OURS}, which is not the paper's, earns as much",
            PAPERS_REWARDS,
            [ours["reward"].mean()],
        )
    ]
    rewards = pd.DataFrame(
        {
            "Agent": name,
            "Reward [95% interval]": str(Estimate.of(trials["reward"])),
            "Targets that it seldom reaches": ", ".join(
                trials["arrival"]
                .notna()
                .groupby(trials["target"])
                .mean()
                .loc[lambda share: share < 0.5]
                .index
            ),
        }
        for name, trials in [
            *((f"{PAPERS}, {agent.steps:,} steps, seed {agent.seed}", agent.trials) for agent in agents),
            (OURS, ours),
        ]
    )
    times = {"log_onset": "log onset (steps)", "log_arrival": "log arrival (steps)"}
    entropies = {"onset_entropy": "entropy at onset (nats)", "arrival_entropy": "entropy at arrival (nats)"}
    blocks: list[Block] = [
        "The paper's network and settings are trained from three seeds, under both readings of its 1,200,000 "
        "timesteps. A trial's end is terminal, going back to the centre is free, and the initial weights, "
        f"which the paper does not give, are orthogonal. Each agent is tested on {scale.sentences:,} "
        "sentences. As in the paper, the figures and tests are of the best: "
        f"seed {best.seed} after {best.steps:,} steps. The default agent is the shipped policy.",
        _training(agents, ours["reward"].mean()),
        Table(rewards, "Mean reward a target trial. Seldom is on under half of the trials."),
        _histograms(
            tested,
            times,
            np.log(np.r_[0.7, 1.5, np.geomspace(1.5, 101, 14).round() + 0.5]),
            "Figure 8, for the target f.",
        ),
        _selection(tested),
        _histograms(
            tested, entropies, np.linspace(0, 2.1, 29), "Figure 10: the posterior's entropy at a look."
        ),
    ]
    return Chapter([Section("Cho & Lewis: decisions", blocks)], claims + _effects(OURS, tested[OURS]))


def factorial(scale: Scale) -> Chapter:
    """The default agent on the grammar that changes each measure alone."""
    trials = _with_logs(default_agent("factorial", replace(scale, sentences=3 * scale.sentences)))
    table = (
        grammar_table("factorial").query("target == 'f' and `from` in ['a', 'b', 'c', 'd']").set_index("from")
    )
    changed = {"b": "none: the baseline", "c": "surprisal", "a": "entropy", "d": "entropy reduction"}
    onsets = {context: Estimate.of(_on_f(trials, context)["log_onset"]) for context in changed}
    shown = pd.DataFrame(
        {
            "f after": context,
            "Changed": measure,
            **{name.replace("_", " ").capitalize(): table[name][context] for name in table.columns[-3:]},
            "Mean log onset": str(onsets[context]),
            "Less the baseline": "" if context == "b" else str(onsets[context].minus(onsets["b"])),
        }
        for context, measure in changed.items()
    )
    blocks: list[Block] = [
        "In the paper's grammar, entropy and entropy reduction are one. The built-in grammar 'factorial' "
        "changes each alone. The observer's prior concerns only the next target, so it predicts no effect "
        "of entropy reduction: people who showed one would count against it.",
        Table(shown, "The default agent at the paper's values. Measures are in bits, with 95% intervals."),
    ]
    return Chapter([Section("Ours: three measures apart", blocks)])
