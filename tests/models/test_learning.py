import numpy as np
import pytest

from seqbayes.models.learning import History, counts_before, learned_predictions


def transitions(seed, length=96):
    return np.eye(9, dtype="f4")[np.random.default_rng(seed).integers(9, size=length)].reshape(length, 3, 3)


@pytest.mark.parametrize("forgetting", [1e-6, 0.02, 0.4])
def test_counts_follow_the_plain_recursion(forgetting):
    seen, counts, expected = transitions(0), np.zeros((3, 3)), []
    for transition in seen:
        expected.append(counts)
        counts = (1 - forgetting) * counts + transition
    np.testing.assert_allclose(counts_before(seen, np.float32(forgetting)), expected, rtol=1e-4, atol=1e-6)


def test_the_learner_starts_ignorant_and_sees_neither_this_trial_nor_any_later():
    one, other = transitions(0), transitions(1)
    other[:40] = one[:40]
    first, second = (
        learned_predictions(History(seen, np.arange(96), one.sum(axis=2)), 3.0, np.float32(0.01))
        for seen in (one, other)
    )
    np.testing.assert_allclose(first[0], 1 / 3)
    np.testing.assert_array_equal(first[:41], second[:41])
    assert not np.allclose(first[41:], second[41:])
