"""The shipped policy: its reward and effects on the paper's task, and its gap to the best threshold rule."""

import itertools

import numpy as np
import pandas as pd

from seqbayes import load_policy, read_grammar
from seqbayes.agents.policy import Policy, threshold_policy
from seqbayes.data.chains import equal_angles
from seqbayes.models.observer import Observer
from seqbayes.models.scripts import draw_from, random_priors, script_of, separate_trials
from seqbayes.models.simulator import NEVER, Outcomes, play
from seqbayes.models.task import Screen, Script, screen_of

THRESHOLDS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.87, 0.92, 0.96, 0.98, 0.993, 0.999)
PAPER = read_grammar("cho-lewis")


def task(size: int | str, observer: Observer, trials: int, seed: int) -> tuple[Screen, Script]:
    rng = np.random.default_rng(seed)
    if size == "paper":
        return screen_of(PAPER), script_of(PAPER, PAPER.sample(trials // 20, 20, rng), observer)
    priors = random_priors(trials, int(size), rng)
    return Screen(equal_angles(int(size))), separate_trials(draw_from(priors, rng), priors, observer)


def target_trials(policy: Policy, screen: Screen, script: Script, seed: int = 1) -> Outcomes:
    return Outcomes(
        *(part[script.target < len(screen.angles)] for part in play(screen, script, policy.logits, seed))
    )


def papers_task(policy: Policy) -> None:
    screen, script = task("paper", Observer(), 200_000, 0)
    played, targets = target_trials(policy, screen, script), script.target[::2]
    reward = played.reward(1)
    print(f"reward a target trial: {reward.mean():.4f} (SE {reward.std() / len(reward) ** 0.5:.4f})")
    for context in "abc":
        chosen = (np.roll(targets, 1) == PAPER.symbols.index(context)) & (targets == PAPER.symbols.index("f"))
        onset = np.log(played.onset[chosen & (played.onset < NEVER)])
        print(
            f"log onset of f after {context}: {onset.mean():.3f} (SE {onset.std() / len(onset) ** 0.5:.3f})"
        )


def gaps(policy: Policy) -> pd.DataFrame:
    """Each setting's best rule is picked on one sample of trials and scored on another, as is the policy."""
    rows = []
    for size, kappa in itertools.product(("paper", 2, 5, 9, 16), (0.4, 1, 3, 10)):
        trial_run = task(size, Observer(kappa=kappa), 4000, 1)
        rules = [threshold_policy(threshold, sharpness=1e3) for threshold in THRESHOLDS]
        tried = [target_trials(rule, *trial_run) for rule in rules]
        for cost in (0.2, 1, 5):
            best = int(np.argmax([played.reward(cost).mean() for played in tried]))
            rule = target_trials(rules[best], *task(size, Observer(kappa=kappa), 16_000, 2)).reward(cost)
            own = target_trials(
                policy, *task(size, Observer(kappa=kappa, error_cost=cost), 16_000, 2)
            ).reward(cost)
            error = np.hypot(rule.std(), own.std()) / len(own) ** 0.5
            rows.append((size, kappa, cost, THRESHOLDS[best], rule.mean(), own.mean() - rule.mean(), error))
    return pd.DataFrame(
        rows, columns=["K", "kappa", "error_cost", "threshold", "rule", "a2c_minus_rule", "se"]
    )


if __name__ == "__main__":
    papers_task(load_policy())
    table = gaps(load_policy())
    print(table.round(3).to_string(index=False))
    print(f"worst gap {table.a2c_minus_rule.min():.3f}, mean {table.a2c_minus_rule.mean():+.3f}")
