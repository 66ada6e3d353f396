import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from seqbayes.inference.diagnostics import ess_and_r_hat


@pytest.mark.parametrize("shape", [(4, 1000), (2, 301), (3, 20), (2, 9)])
def test_agrees_with_arviz(shape):
    rng = np.random.default_rng(0)
    draws = np.stack(
        [lfilter([1], [1, -rho], rng.normal(size=shape)) for rho in np.linspace(-0.8, 0.999, 80)]
    )
    draws[::4] = draws[::4].round()  # ties
    draws[1::4, 0] += 1  # a chain apart
    draws[2::4, 0] *= 3  # a chain with another spread
    ess, r_hat = ess_and_r_hat(draws)
    np.testing.assert_allclose(ess, array_stats.ess(draws, method="bulk"))
    np.testing.assert_allclose(r_hat, array_stats.rhat(draws))


def test_degenerate_draws_never_look_converged():
    draws = np.random.default_rng(0).normal(size=(3, 2, 100))
    draws[0], draws[1, 0, 0], draws[2] = 1, np.nan, [[0], [1]]
    ess, r_hat = ess_and_r_hat(draws)
    assert not (ess > 10).any()
    assert not (r_hat < 2).any()
