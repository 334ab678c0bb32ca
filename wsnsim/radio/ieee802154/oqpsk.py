"""The error curve of IEEE 802.15.4's O-QPSK at 2.4 GHz (annex E.4.1 of the 2006 standard)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wsnsim._core.arrays import Floats
from wsnsim._jit.compiled import kernel
from wsnsim.radio.ieee802154.frames import BIT, air_time
from wsnsim.radio.propagation.path_loss import from_decibels

LOCK_SINR = -5.0
"""dB: the least signal to interference and noise ratio at which a receiver locks on a frame."""

_ORDERS = np.arange(2, 17)
_WEIGHTS = np.array([(-1) ** k * math.comb(16, k) / 30 for k in range(2, 17)])
_RATES = 20 * (1 / _ORDERS - 1)
_ERROR_FREE_SINR = 4.0
"""Above this ratio, under one frame in 10¹³ has an error."""


def bit_error_rate(sinr: ArrayLike) -> Floats:
    """Return the probability that a bit is wrong, at a SINR that is a plain ratio, not dB."""
    ratio = np.asarray(sinr, float)
    terms = (weight * np.exp(rate * ratio) for weight, rate in zip(_WEIGHTS, _RATES, strict=True))
    return sum(terms, np.zeros_like(ratio))


@kernel
def bit_log_loss(sinr: float) -> float:
    """Return −log(1 − `bit_error_rate`): n bits are all right with probability exp(−n × this)."""
    if sinr > _ERROR_FREE_SINR:
        return 0.0
    errors = 0.0
    for k in range(len(_WEIGHTS)):
        errors += _WEIGHTS[k] * math.exp(_RATES[k] * sinr)
    return -math.log1p(-errors)


def packet_reception_ratio(snr: ArrayLike, payload_bytes: int) -> Floats:
    """Return the PRR of a frame on a quiet channel, `snr` dB above the noise."""
    bits = air_time(payload_bytes) // BIT
    survival = np.exp(bits * np.log1p(-bit_error_rate(from_decibels(snr))))
    return np.where(np.asarray(snr) >= LOCK_SINR, survival, 0.0)


def required_snr(prr: float, payload_bytes: int) -> float:
    """Return the least SNR, in dB, at which `packet_reception_ratio` reaches `prr`."""
    from scipy.optimize import brentq

    if prr <= packet_reception_ratio(LOCK_SINR, payload_bytes):
        return LOCK_SINR
    # The curve only tends to 1, so aim for what rounding can tell from it.
    aim = min(prr, 1 - 1e-12)
    return brentq(lambda snr: packet_reception_ratio(snr, payload_bytes) - aim, LOCK_SINR, 10.0)
