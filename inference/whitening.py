"""Coordinates for the endorsement model's sampler, from a Laplace approximation to its posterior."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, logit

from ..data.priors import Prior
from ..models.endorsement import Floats, Regression, comparisons, cutpoints
from ..models.endorsement_pymc import Coordinates

_NEWTON_STEPS = 15
NO_SPREAD = 1e-9  # stands in for a spread that is fixed at zero


def whiten(
    model: Regression,
    counts: NDArray[np.int64],
    priors: Mapping[str, Prior],
    prior_draws: Mapping[str, Floats],
    fixed: Mapping[str, float],
) -> Coordinates:
    """Find the mode of weights and effects by Newton's method, with MacKay's update for the spreads."""
    names, term, p = model.parameters, model.term, len(model.weights)
    free = np.array([name in priors for name in names], dtype=bool)
    quantiles = [np.quantile(prior_draws.get(name, fixed.get(name, 0)), [0.16, 0.5, 0.84]) for name in names]
    low, guess, high = np.reshape(quantiles, (-1, 3)).T.copy()
    prior_mean, prior_precision = guess[:p].copy(), 1 / np.maximum((high - low)[:p] / 2, NO_SPREAD) ** 2
    weights, spreads, gaps = model.split(guess)  # views, updated in place
    _, free_spreads, free_gaps = model.split(free)
    answers = counts.sum(axis=0) + 0.5
    gaps[free_gaps] = np.diff(logit(answers.cumsum()[:-1] / answers.sum()))[free_gaps]
    spreads[:] = np.maximum(spreads, NO_SPREAD)
    least = spreads / 20

    row, cut, above, total = comparisons(counts)
    rows = np.tile(np.arange(len(counts)), len(model.varying))
    varying = sparse.csr_array((model.value.ravel(), (rows, model.level.ravel())), (len(counts), len(term)))
    design = sparse.hstack([sparse.csr_array(model.fixed), varying], format="csr")[row]
    mean = np.r_[prior_mean, np.zeros(len(term))]
    mode, offset = np.where(np.r_[~free[:p], np.zeros(len(term), bool)], mean, 0), cutpoints(gaps)[cut]
    for step in range(_NEWTON_STEPS):
        chance = expit(design @ mode - offset)
        # The floor on the curvature damps the steps for a participant who always gives one answer.
        curvature = design.T @ (design * (total * np.maximum(chance * (1 - chance), 0.01))[:, None])
        shrinkage = np.r_[prior_precision, spreads[term] ** -2]
        hessian = sparse.csr_array(curvature + sparse.diags_array(shrinkage))
        mode += _solve(hessian, design.T @ (above - total * chance) - shrinkage * (mode - mean))
        precision, variance = curvature.diagonal()[p:], 1 / hessian.diagonal()[p:]
        if step < _NEWTON_STEPS - 1:
            determined = np.bincount(term, precision * variance, len(spreads)) + NO_SPREAD
            estimate = np.sqrt(np.bincount(term, mode[p:] ** 2, len(spreads)) / determined)
            spreads[free_spreads] = np.maximum(estimate, least)[free_spreads]
    weights[free[:p]] = mode[:p][free[:p]]

    cross = hessian[:p, p:].toarray()
    slope = -np.array([_solve(hessian[p:, p:], column) for column in cross]).reshape(cross.shape)
    marginal = hessian[:p, :p].toarray() + slope @ cross.T  # the weights' precision, effects integrated out

    support = np.array([priors[name].support if name in priors else (-np.inf, np.inf) for name in names])
    lower, upper = support.reshape(-1, 2).T
    bounds = np.isfinite(lower).astype(np.int64) + np.isfinite(upper)
    lower = np.where(bounds > 0, lower, 0)
    unit = np.r_[  # roughly each one's posterior SD; a spread's is taken near zero
        marginal.diagonal() ** -0.5,
        (np.bincount(term, precision**2, len(spreads)) + (20 * least) ** -4) ** -0.25 / 2,
        gaps / np.sqrt(answers[1:-1]),
    ]
    unit = np.where(bounds > 1, upper - lower, unit)
    position = np.maximum((guess - lower) / unit, 0.1)
    centre = np.choose(
        bounds, [guess, position + np.log(-np.expm1(-position)), logit(position.clip(max=0.9))]
    )
    basis = np.eye(len(names))
    plain = np.flatnonzero(free[:p] & (bounds[:p] == 0))
    basis[np.ix_(plain, plain)] = np.linalg.cholesky(np.linalg.inv(marginal[np.ix_(plain, plain)]))
    score = (mode[p:] - weights @ slope) / variance
    return Coordinates(
        centre, basis[:, free], lower, unit, bounds, p + term, precision, score, slope / variance
    )


def _solve(matrix: sparse.csr_array, vector: Floats) -> Floats:
    """Conjugate gradients on the matrix scaled to a unit diagonal; a factorisation would fill in."""
    scale = matrix.diagonal() ** -0.5
    scaled = LinearOperator(matrix.shape, lambda x: scale * (matrix @ (scale * x)), dtype=float)
    return scale * cg(scaled, scale * vector, rtol=1e-8, maxiter=1000)[0]
