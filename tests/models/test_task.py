import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

import seqbayes
from seqbayes.agents.policy import threshold_policy
from seqbayes.data.chains import equal_angles
from seqbayes.models import task
from seqbayes.models.observer import Observer
from seqbayes.models.reference import first_choices, joint_table
from seqbayes.models.scripts import script_of, separate_trials
from seqbayes.models.simulator import NEVER, play

PAPER = seqbayes.read_grammar("cho-lewis")
SCREEN = task.screen_of(PAPER)


def scripted(actions, view):
    return 100 * jax.nn.one_hot(actions[jnp.minimum(view.clock, len(actions)) - 1], 8)


def test_the_papers_reward_example():
    script, key, rewards = script_of(PAPER, np.array([[2, 5]]), Observer()), jax.random.key(0), []
    lanes, step = task.begin(SCREEN, script, 1, key), jax.jit(task.step)
    actions = jnp.array([7, 7, 0, 0, 7, 1, 7, 2])
    for action in actions:
        lanes, feedback = step(SCREEN, script, lanes, action[None], key)
        rewards.append(float(feedback.reward[0]))
    assert rewards == pytest.approx([0, 0, -1, 0, 0, -1, 0, 0.92])
    assert [part[0] for part in play(SCREEN, script, Partial(scripted, actions), 0)] == [0, 3, 8, 2]


def test_waiting_for_ever_times_out_and_returns_at_once():
    played = play(
        SCREEN, script_of(PAPER, np.array([[2, 5]]), Observer()), Partial(scripted, jnp.array([7])), 0
    )
    assert played.arrival.tolist() == [NEVER, 1, NEVER, 1]
    assert played.reward(1)[0] == 0


def test_a_repeated_target_is_no_free_hit_and_every_trial_is_played():
    script = separate_trials(np.zeros(3000, int), np.full((3000, 4), 0.25), Observer())
    played = play(task.Screen(equal_angles(4)), script, threshold_policy().logits, 0)
    assert played.onset.min() > 1


def test_the_threshold_rule_matches_the_independent_prototype():
    """A separate implementation gave 0.743, and log onsets of 3.05, 2.64 and 1.93 for f after a, b and c."""
    states = PAPER.sample(600, 50, np.random.default_rng(0))
    played = play(SCREEN, script_of(PAPER, states, Observer()), threshold_policy(0.9, 1e3).logits, 0)
    assert played.reward(1)[::2].mean() == pytest.approx(0.743, abs=0.008)
    after = [((np.roll(states, 1) == context) & (states == 5)).ravel() for context in range(3)]
    assert [np.log(played.onset[::2][rows]).mean() for rows in after] == pytest.approx(
        [3.05, 2.64, 1.93], abs=0.06
    )


@pytest.mark.parametrize("centre", [False, True])
def test_the_reference_agrees_with_the_simulator(centre):
    observer, policy = Observer(kappa=2.5, error_cost=0.25, eta_noise=0.2), seqbayes.load_policy().logits
    screen = SCREEN if centre else task.Screen(equal_angles(7))

    def script(count):
        if centre:
            return script_of(PAPER, np.tile([1, 5], (count, 1)), observer)
        return separate_trials(np.full(count, 5), np.tile(np.arange(1, 8) / 28, (count, 1)), observer)

    last = slice(2, None, 4) if centre else slice(None)
    choice, onset, arrival, _ = (part[last] for part in play(screen, script(20_000), policy, 1))
    joint = np.asarray(joint_table(screen, script(2500), policy, jax.random.key(0)))
    assert (choice != 5).mean() > 0.05
    for axes, observed in (((1, 2), choice), ((0, 2), onset - 1), ((0, 1), arrival - 1)):
        margin = joint.sum(axis=axes)
        simulated = np.bincount(observed, minlength=len(margin))[: len(margin)] / len(observed)
        assert np.abs(np.cumsum(margin - simulated)).max() < 0.025


def test_the_reference_has_the_gradient_of_its_differences():
    script = separate_trials(np.zeros(200, int), np.full((200, 3), 1 / 3), Observer())

    def early(kappa):
        varied = script._replace(observer=script.observer._replace(kappa=jnp.full(200, kappa)))
        paths = first_choices(
            task.Screen(equal_angles(3)), varied, seqbayes.load_policy().logits, jax.random.key(0)
        )
        return paths[:, 0, :4].sum(axis=1).mean()

    assert float(jax.grad(early)(1.0)) == pytest.approx(float(early(1.01) - early(0.99)) / 0.02, rel=0.05)
