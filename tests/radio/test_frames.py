"""The error curve, and the sizes and bytes of frames."""

import math
from decimal import Decimal

import numpy as np
import pytest

from wsnsim._core.errors import InputError
from wsnsim.radio.ieee802154 import frames
from wsnsim.radio.ieee802154.fragmentation import LARGEST_MESSAGE, fragments
from wsnsim.radio.ieee802154.phy import (
    bit_error_rate,
    bit_log_loss,
    packet_reception_ratio,
    required_snr,
)


def test_the_error_curve_has_its_known_values():
    ratios = 10 ** (np.array([-5, -3, -2, -1, 0, 1, 2, 3]) / 10)
    known = [7.5172e-2, 1.6419e-2, 5.1970e-3, 1.1489e-3, 1.6153e-4, 1.2912e-5, 5.1314e-7, 8.5972e-9]
    assert bit_error_rate(ratios) == pytest.approx(known, rel=1e-4)
    assert [-math.expm1(-bit_log_loss(ratio)) for ratio in ratios] == pytest.approx(known, rel=1e-4)
    assert bit_error_rate([0, np.inf]) == pytest.approx([0.5, 0])


def test_the_kernels_table_is_the_standards_formula_to_within_rounding():
    ratios = [0, 1, 4, *np.random.default_rng(0).uniform(0, 4, 200).tolist()]
    for ratio in ratios:
        rates = {k: 20 * Decimal(ratio) * (1 / Decimal(k) - 1) for k in range(2, 17)}
        errors = sum((-1) ** k * math.comb(16, k) * rate.exp() for k, rate in rates.items()) / 30
        assert bit_log_loss(float(ratio)) == pytest.approx(-math.log1p(-errors), rel=2e-12, abs=0)


@pytest.mark.parametrize("ratio", [0.01, 0.5, 0.99, 1])
def test_the_least_snr_gives_its_delivery_ratio(ratio):
    assert packet_reception_ratio(required_snr(ratio, 50), 50) == pytest.approx(ratio)


def test_nothing_arrives_under_the_lock_sinr():
    assert packet_reception_ratio(-5.001, 0) == 0 < packet_reception_ratio(-5, 0)
    assert required_snr(0, 50) == -5


def test_the_largest_frame_lasts_4256_microseconds():
    assert frames.air_time(frames.MAX_PAYLOAD) == 4_256_000


def test_fragments_carry_the_whole_message_in_units_of_eight_bytes():
    assert [fragments(size) for size in (0, 116, 117)] == [(0,), (116,), (116, 10)]
    for size in range(117, LARGEST_MESSAGE + 1):
        first, *later = fragments(size)
        carried = [first - 4, *(payload - 5 for payload in later)]
        assert sum(carried) == size
        assert carried[:-1] == [112] + [104] * (len(later) - 1)
        assert 0 < carried[-1] <= 104
    with pytest.raises(InputError, match=r"2,048 bytes.*smaller"):
        fragments(LARGEST_MESSAGE + 1)


def crc(data):
    register = 0
    for byte in data:
        register ^= byte
        for _ in range(8):
            register = register >> 1 ^ (0x8408 if register & 1 else 0)
    return register


def test_check_sequences_match_a_shift_register():
    assert crc(b"123456789") == 0x2189
    data = frames.data_frame(0x0102, None, 259, b"abc")
    assert data[:-2] == bytes.fromhex("4188 03 0100 ffff 0201") + b"abc"
    for frame in (data, frames.data_frame(1, 2, 3, bytes(116)), frames.acknowledgement_frame(7)):
        assert int.from_bytes(frame[-2:], "little") == crc(frame[:-2])
