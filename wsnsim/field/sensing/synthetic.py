"""The random linear model of the paper's section 4.3."""

import numpy as np

from wsnsim._core.arrays import Floats, Ints
from wsnsim._core.streams import Purpose, stream
from wsnsim.field.sensing.linear_model import LinearModel


def draw_model(
    truth: Floats,
    rows: Ints,
    features: tuple[float, float],
    noise: Floats,
    common_norms: Floats,
    *,
    fixed: bool,
    seed: int,
) -> LinearModel:
    """Draw each node's X from N(mean, sd) = `features`, and a Λ of the given Euclidean norm.

    Each node has its own stream, so a larger network holds the smaller one's nodes. If `fixed`, the
    responses are drawn too, once.
    """
    common = stream(seed, Purpose.FIXED_DATA).standard_normal(rows.max())
    designs, exposures, responses = [], [], []
    for node, count in enumerate(rows):
        random = stream(seed, Purpose.DESIGN, node)
        designs.append(random.normal(*features, (count, len(truth))))
        direction = 1 - random.random(count)
        exposures.append(common_norms[node] * direction / np.linalg.norm(direction))
        errors = noise[node] * random.standard_normal(count) + exposures[-1] * common[:count]
        responses.append(designs[-1] @ truth + errors)
    return LinearModel(
        designs, responses if fixed else None, truth=truth, noise=noise, common=exposures
    )
