"""SGN's dynamics as dense matrices."""

import numpy as np
from scipy.linalg import block_diag


def dense(arguments, penalty=20.0):
    """Return q, the dynamics of a `LinearModel` on a path, and the gains of ε and ξ."""
    designs, count = arguments["designs"], len(arguments["designs"])
    variances = [s**2 + c**2 for s, c in zip(arguments["noise"], arguments["common"], strict=True)]
    q = np.array([1 / variance.sum() for variance in variances])
    gains = [x.T / variance for x, variance in zip(designs, variances, strict=True)]
    linked = np.eye(count, k=1) + np.eye(count, k=-1)
    coupling = np.kron(np.diag(linked @ q) - linked * q, np.eye(designs[0].shape[1]))
    matrix = block_diag(*(g @ x for g, x in zip(gains, designs, strict=True))) + penalty * coupling
    own = block_diag(*(s * gain for s, gain in zip(arguments["noise"], gains, strict=True)))
    width = max(map(len, designs))
    common = [
        np.pad(g * c, ((0, 0), (0, width - len(c))))
        for g, c in zip(gains, arguments["common"], strict=True)
    ]
    return q, matrix, own, np.vstack(common)
