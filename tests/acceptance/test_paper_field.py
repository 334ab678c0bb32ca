"""`paper-field` against the baseline, and the long-run figures of another implementation."""

import numpy as np
import plain_simpy
import pytest
from support import flat

import wsnsim

pytestmark = pytest.mark.slow


def test_it_clears_and_settles_as_the_model_does():
    data = wsnsim.run("paper-field").data
    error, late = data.ensemble_error, data.sel(time=slice(1000, 2000))
    positions = np.column_stack([data.node_x, data.node_y])
    centres = np.array([(x, y) for y in data.y.values for x in data.x.values])
    truth, start = flat(data.truth), flat(data.estimate[0])
    _, baseline = plain_simpy.simulate(positions, centres, truth, start, duration=100)
    np.testing.assert_allclose(error.sel(time=slice(10, 100)), baseline[:, 0], rtol=0.04)
    np.testing.assert_allclose(data.node_rmse.sel(time=slice(10, 100)), baseline[:, 1], rtol=0.04)
    assert np.sqrt(float((late.ensemble_error**2).mean())) == pytest.approx(1.21, rel=0.03)
    assert float(late.node_rmse.mean()) == pytest.approx(0.084, rel=0.05)

    assert data.snapshot_time.values.tolist() == [4, 10, 100, 2000]
    maps = data.node_estimate.sel(frame_time=data.snapshot_time).values.reshape(4, -1)
    likeness = [np.corrcoef(estimate, data.truth.values.ravel())[0, 1] for estimate in maps]
    assert likeness == sorted(likeness)
    assert likeness[0] < 0.3 and likeness[2] > 0.8 and likeness[3] > 0.9999

    predicted = wsnsim.predict("paper-field").summary["long_run"]["ensemble_error"]
    assert predicted == pytest.approx(np.sqrt(float((late.ensemble_error**2).mean())), rel=0.05)
