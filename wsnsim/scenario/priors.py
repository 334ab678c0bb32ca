"""Turns a stored model into the prior that it describes."""

import numpy as np

from wsnsim.results.model import Model
from wsnsim.world.prior import Learnt, Matern, Prior

_DEGREES = {"degC": (1.0, 0.0), "degF": (1.8, 32.0), "K": (1.0, 273.15)}
"""Each unit's degrees in a kelvin, and its value at 0 °C."""


def prior_of(model: Model, unit: str) -> Prior:
    """Return the prior of `model` in `unit`, which is degC, degF or K."""
    (old_size, old_zero), (new_size, new_zero) = _DEGREES[model.unit], _DEGREES[unit]
    scale = new_size / old_size
    shift = new_zero - scale * old_zero
    stored, places = model.matern, model.places
    matern = Matern(
        scale * stored.level + shift,
        scale * stored.sd,
        stored.correlation_length,
        scale**2 * stored.nugget,
    )
    if places is None:
        return matern
    return Learnt(
        matern,
        np.array(places.points),
        scale * np.array(places.means) + shift,
        scale**2 * np.array(places.covariance),
        scale**2 * np.array(places.nuggets),
    )
