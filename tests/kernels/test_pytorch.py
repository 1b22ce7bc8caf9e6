"""conv2d and prelu against PyTorch, where that is installed. CI does not install it."""

import numpy as np
import pytest


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed: it is too large for CI")


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("seed", range(300))
def test_conv2d_and_prelu(ik, torch, seed):
    rng = np.random.default_rng(seed)
    dtype = rng.choice([np.float32, np.float64])

    def pair(*values):
        return tuple(int(value) for value in rng.choice(values, 2))

    def random(*shape):
        return rng.standard_normal(shape, dtype)

    groups, inputs, outputs = (int(rng.choice([1, 1, 3, most])) for most in (8, 40, 70))
    options = {"stride": pair(1, 1, 2, 3), "padding": pair(0, 1, 4), "dilation": pair(1, 1, 2)}
    taps = pair(1, 2, 3, 5, 7)
    if seed % 3 == 0:
        taps, options = (3, 3), {"padding": pair(0, 1)}
    elif seed % 7 == 0:
        options |= {"stride": 1, "padding": "same"}
    x = random(2, groups * inputs, *rng.integers(13, 60, 2))
    arrays = x, random(groups * outputs, inputs, *taps), random(groups * outputs)
    expected = torch.conv2d(*map(torch.from_numpy, arrays), groups=groups, **options).numpy()
    found = ik.conv2d(*arrays, groups=groups, **options)
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= 50 * np.finfo(dtype).eps * np.abs(expected).max()

    slope = random(x.shape[1])
    expected = torch.prelu(torch.from_numpy(x), torch.from_numpy(slope)).numpy()
    assert np.array_equal(ik.prelu(x, slope[:, None, None]), expected)
