"""The likelihood of all the answers to each item, with that item's own effect integrated out.

Given its effect, an item is fitted about equally well by every theory. Integrating the effect out asks
what the theory says about an item that it has not seen.
"""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logsumexp

from .endorsement import Floats, comparisons, cutpoints, log_likelihood

_NODES, _WEIGHTS = hermegauss(9)
_NEWTON_STEPS = 2


def item_log_likelihood(
    eta: Floats,
    gaps: Floats,
    counts: NDArray[np.int64],
    item: NDArray[np.int64],
    effect: Floats,
    spread: Floats,
) -> Floats:
    """[draws, items], by Gauss-Hermite quadrature around each integrand's own mode.

    `eta` [draws, N] includes the drawn `effect` [draws, items] of each row's `item` [N], which is also
    where the search for the mode starts. `spread` [draws, 1] is the effects' standard deviation.
    """
    members = sparse.csr_array((np.ones(len(item)), (item, np.arange(len(item)))))
    row, cut, above, total = comparisons(counts)
    compared, rest = members[:, row], eta - effect[:, item]
    distance, mode = rest[:, row] - cutpoints(gaps)[:, cut], effect
    for _ in range(_NEWTON_STEPS):
        chance = expit(distance + mode[:, item[row]])
        precision = (total * chance * (1 - chance)) @ compared.T + spread**-2
        step = ((above - total * chance) @ compared.T - mode / spread**2) / precision
        mode = mode + step.clip(-2, 2)
    width = precision**-0.5
    heights = [
        log_likelihood(rest + point[:, item], gaps, counts) @ members.T - (point / spread) ** 2 / 2
        for point in mode + width * _NODES[:, None, None]
    ]
    weights = _WEIGHTS * np.exp(_NODES**2 / 2) / np.sqrt(2 * np.pi)
    return logsumexp(heights, axis=0, b=weights[:, None, None]) + np.log(width / spread)
