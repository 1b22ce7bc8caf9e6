"""isakit_kernels against NumPy, and its answers to wrong calls."""

import ctypes
import re
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import LEVELS, emulated, need_level, run
from numpy.lib.stride_tricks import as_strided, sliding_window_view

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def random(*shape, dtype=np.float32):
    return np.asarray(np.random.default_rng(shape).standard_normal(shape), dtype)


def assert_close(found, expected, dtype):
    assert (found.shape, found.dtype) == (expected.shape, dtype)
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=0, atol=50 * np.finfo(dtype).eps * scale)


def numpy_conv2d(x, w, bias, stride=1, padding=0, dilation=1, groups=1):
    (sy, sx), (py, px), (dy, dx) = (np.broadcast_to(v, 2) for v in (stride, padding, dilation))
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), (py, py), (px, px)])
    reach = (w.shape[2] - 1) * dy + 1, (w.shape[3] - 1) * dx + 1
    patches = sliding_window_view(padded, reach, (2, 3))[:, :, ::sy, ::sx, ::dy, ::dx]
    parts = zip(np.split(patches, groups, 1), np.split(w, groups), strict=True)
    sums = [np.einsum("nchwij,mcij->nmhw", *part, optimize=True) for part in parts]
    return np.concatenate(sums, 1) + bias[:, None, None]


@both_types
@pytest.mark.parametrize(
    ("x_shape", "w_shape", "options"),
    [
        ((100, 1, 100, 100), (3, 1, 3, 3), {}),
        ((1, 64, 56, 56), (64, 1, 3, 3), {"padding": 1, "groups": 64}),
        ((1, 64, 56, 56), (64, 64, 3, 3), {"padding": 1}),
        ((2, 3, 65, 70), (16, 3, 7, 7), {"stride": 2, "padding": 3}),
        ((2, 6, 30, 41), (4, 3, 2, 5), {"stride": (1, 3), "dilation": [4, 2], "groups": 2}),
        ((1, 700, 7, 7), (600, 700, 1, 1), {}),
        ((1, 1, 1, 9000), (1, 1, 1, 512), {"padding": (0, 600)}),
    ],
)
def test_conv2d(ik, dtype, x_shape, w_shape, options):
    arrays = [random(*shape, dtype=dtype) for shape in (x_shape, w_shape, w_shape[:1])]
    assert_close(ik.conv2d(*arrays, **options), numpy_conv2d(*arrays, **options), dtype)


@both_types
@pytest.mark.parametrize(
    ("w_shape", "options"),
    [
        ((48, 32, 3, 3), {"padding": 1}),
        ((70, 32, 3, 3), {"padding": 1, "stride": 2}),
        ((40, 32, 1, 1), {}),
        ((32, 1, 7, 7), {"padding": 3, "groups": 32}),
        ((2, 32, 2, 5), {"padding": (1, 2)}),
    ],
)
def test_threads_share_a_prepared_convolution_for_images_of_any_size(ik, dtype, w_shape, options):
    w, bias = random(*w_shape, dtype=dtype), random(w_shape[0], dtype=dtype)
    images = [random(2, 32, side, side + 1, dtype=dtype) for side in (1, 40, 3, 7, 14, 66) * 2]
    expected = [numpy_conv2d(x, w, bias, **options) for x in images]
    layer = ik.PreparedConv2d(w, bias, **options)
    w[...] = bias[...] = np.nan  # it has its own
    with ThreadPoolExecutor(4) as pool:
        for found, wanted in zip(pool.map(layer, images), expected, strict=True):
            assert_close(found, wanted, dtype)


@both_types
@pytest.mark.parametrize("b_shape", [(1100, 515), (7, 3), (0, 4), (300, 1)])
def test_threads_share_a_prepared_matmul_for_any_rows(ik, dtype, b_shape):
    b = random(*b_shape, dtype=dtype)
    lefts = [random(*rows, len(b), dtype=dtype) for rows in ((70,), (1,), (), (2, 9), (0,)) * 2]
    expected = [a.astype(float) @ b for a in lefts]
    layer = ik.PreparedMatmul(b)
    b[...] = np.nan
    with ThreadPoolExecutor(4) as pool:
        for found, wanted in zip(pool.map(layer, lefts), expected, strict=True):
            assert_close(found, wanted, dtype)


def test_explain_counts_the_scratch_of_a_product(ik):
    def scratch(x, filters):
        how = ik.explain(x, np.broadcast_to(np.float32(0), (filters, x.shape[1], 1, 1)))
        assert how.implementation == "pointwise"
        return how.scratch_bytes // how.threads

    assert scratch(random(1, 24, 32, 32), 6) < 32768
    # Too few positions for a vector: the image is transposed whole.
    assert scratch(random(1, 200000, 1, 2), 4) == 1600000


def test_named_padding(ik):
    x, w = random(1, 2, 9, 9), random(3, 2, 4, 3)
    assert np.array_equal(ik.conv2d(x, w, padding="valid"), ik.conv2d(x, w))
    assert_close(
        ik.conv2d(x, w, padding="same"), ik.conv2d(x, w, padding=(2, 1))[:, :, 1:], x.dtype
    )


def test_explain_gives_a_reason_for_each_better_implementation(ik):
    how = ik.explain(random(1, 8, 9, 9), random(8, 8, 5, 5))
    assert how.implementation == "direct"
    assert list(how.passed_over) == ["depthwise3x3", "winograd", "jit"]
    assert how.passed_over["winograd"] == "the filter is not 3x3"


@both_types
@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((512, 512), (512, 512)),
        ((64, 784), (784, 128)),
        ((301, 1100), (1100, 1303)),
        ((2, 1, 5, 7), (3, 7, 4)),
        ((7,), (2, 7, 4)),
        ((5, 20000), (20000,)),
        ((7,), (7,)),
        ((3, 0), (0, 4)),
    ],
)
def test_matmul(ik, dtype, a_shape, b_shape):
    a, b = random(*a_shape, dtype=dtype), random(*b_shape, dtype=dtype)
    assert_close(ik.matmul(a, b), a.astype(float) @ b, dtype)


@both_types
@pytest.mark.parametrize("slope_shape", [(), (64, 1, 1), (122,), (3, 1, 50, 1), (3, 64, 50, 122)])
def test_prelu(ik, dtype, slope_shape):
    x, slope = random(3, 64, 50, 122, dtype=dtype), random(*slope_shape, dtype=dtype)
    assert np.array_equal(ik.prelu(x, slope), np.where(x < 0, x * slope, x))
    assert np.array_equal(ik.prelu(x, 0.25), np.where(x < 0, x / 4, x))


@both_types
@pytest.mark.parametrize("shape", [(315, 1025), (2048, 2048), (2001, 1503), (2, 3, 4, 5), (0, 3)])
def test_transpose(ik, dtype, shape):
    x = random(*shape, dtype=dtype)
    assert np.array_equal(ik.transpose(x), x.swapaxes(-1, -2))


@both_types
@pytest.mark.parametrize("nfft", [1, 2, 7, 400, 1000, 1021, 1024, 2048, 4096, 30030, 65536, 200003])
def test_spectrogram(ik, dtype, nfft):
    x = random(nfft + 124 * 18 + 5, dtype=dtype)
    frames = sliding_window_view(x.astype(float), nfft)[::124]
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(nfft) / nfft)
    for window in (None, random(nfft, dtype=dtype)):
        expected = np.abs(np.fft.rfft(frames * (hann if window is None else window))).T ** 2
        assert_close(ik.spectrogram(x, nfft=nfft, hop=124, window=window), expected, dtype)


def unaligned(x):
    copy = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


LAYOUTS = {
    "column-major": np.asfortranarray,
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "every other": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "other byte order": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": unaligned,
}
CALLS = {
    "conv2d": ([random(2, 3, 9, 20), random(4, 3, 3, 3), random(4)], {}),
    "matmul": ([random(9, 20), random(20, 33)], {}),
    "prelu": ([random(4, 9, 20), random(9, 1)], {}),
    "transpose": ([random(2, 9, 20)], {}),
    "spectrogram": ([random(500)], {"nfft": 32, "hop": 9}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", CALLS)
def test_any_layout_works_in_and_out(ik, name, layout):
    kernel, (arrays, options), arrange = getattr(ik, name), CALLS[name], LAYOUTS[layout]
    expected = kernel(*arrays, **options)
    out = arrange(np.zeros_like(expected))
    assert kernel(*map(arrange, arrays), **options, out=out) is out
    assert np.array_equal(out, expected)


def test_out_may_interleave_with_an_input(ik):
    x = random(8, 16)
    ik.transpose(x[:, :8], out=x[:, 8:])
    assert np.array_equal(x[:, 8:], x[:, :8].T)


X, W, M = random(1, 4, 8, 8), random(6, 4, 3, 3), random(4, 4)
VAST = np.broadcast_to(np.float32(0), (1 << 40, 1))
WRONG_VALUES = {
    "x has shape [4,8,8], but must have the axes": lambda ik: ik.conv2d(X[0], W),
    "w's second axis must be": lambda ik: ik.conv2d(X, W, groups=2),
    "groups must divide x's channels": lambda ik: ik.conv2d(X, W, groups=3),
    "bias has shape [4]": lambda ik: ik.conv2d(X, W, M[0]),
    "stride is 0": lambda ik: ik.conv2d(X, W, stride=0),
    "stride must be one integer or two": lambda ik: ik.conv2d(X, W, stride=(1, 1, 1)),
    "padding is -1": lambda ik: ik.conv2d(X, W, padding=-1),
    "padding must be": lambda ik: ik.conv2d(X, W, padding="full"),
    "padding has shape": lambda ik: ik.conv2d(X, W, padding=1 << 40),
    "dilation overflows": lambda ik: ik.conv2d(X, W, dilation=1 << 70),
    "w's height is 9 with the dilation": lambda ik: ik.conv2d(X, W, dilation=4),
    "a's 4 columns do not match b's 8 rows": lambda ik: ik.matmul(M, X),
    "the product of a and b": lambda ik: ik.matmul(VAST, VAST.T),
    "x has shape [4], but needs at least two axes": lambda ik: ik.transpose(M[0]),
    "out has shape [4,4], but the result": lambda ik: ik.transpose(X, out=M),
    "out overlaps b": lambda ik: ik.matmul(M.copy(), M, out=M),
    "out is read-only": lambda ik: ik.transpose(M, out=np.broadcast_to(M.copy(), M.shape)),
    "out has strides": lambda ik: ik.transpose(M, out=as_strided(M.copy(), strides=(4, 4))),
    "w has shape [6,3,3,3]": lambda ik: ik.PreparedConv2d(W[:, :3])(X),
    "bias has shape [3]": lambda ik: ik.PreparedConv2d(W, M[0, :3]),
    "a's 8 columns do not match b's 4 rows": lambda ik: ik.PreparedMatmul(M)(X),
    "b has shape [1,4,8,8]": lambda ik: ik.PreparedMatmul(X),
    "nfft is 0": lambda ik: ik.spectrogram(M[0], nfft=0, hop=1),
    "hop is 0": lambda ik: ik.spectrogram(M[0], nfft=2, hop=0),
    "window has shape [4]": lambda ik: ik.spectrogram(M[0], nfft=2, hop=1, window=M[0]),
    "n is 0": lambda ik: ik.set_num_threads(0),
}
WRONG_TYPES = {
    "x must be float32 or float64, not int64": lambda ik: ik.transpose(M.astype(np.int64)),
    "x must be float32 or float64, not float16": lambda ik: ik.prelu(M.astype(np.float16), M),
    "a must be a NumPy array, not list": lambda ik: ik.matmul([[1.0]], M),
    "w must be a NumPy array, not NoneType": lambda ik: ik.conv2d(X, None),
    "b is float64, but a is float32": lambda ik: ik.matmul(M, M.astype(float)),
    "out is float64, but x is float32": lambda ik: ik.transpose(M, out=M.astype(float)),
    "x is float64, but the prepared": lambda ik: ik.PreparedConv2d(W)(X.astype(float)),
    "stride must be an integer, not float": lambda ik: ik.conv2d(X, W, stride=1.5),
}


@pytest.mark.parametrize("message", WRONG_VALUES | WRONG_TYPES)
def test_a_wrong_call_names_the_argument(ik, message):
    with pytest.raises(
        TypeError if message in WRONG_TYPES else ValueError, match=re.escape(message)
    ):
        (WRONG_VALUES | WRONG_TYPES)[message](ik)


def test_a_slope_per_channel_is_told_its_shape(ik):
    x = np.broadcast_to(np.float32(0), (32, 64, 122, 122))
    with pytest.raises(ValueError, match=r"\[64\].*\[32,64,122,122\].*reshape slope to \[64,1,1\]"):
        ik.prelu(x, random(64))


def test_contiguous_arrays_are_not_copied(ik, module_path):
    x, out = random(500, 500), random(500, 500)
    tracemalloc.start()
    ik.transpose(x, out=out)
    assert tracemalloc.get_traced_memory()[1] < x.nbytes / 10
    tracemalloc.stop()
    # tracemalloc does not see the C++ heap.
    script = """if True:
        import resource, numpy as np, isakit_kernels as ik
        x, out = np.ones((2, 1, 16, 1000, 1000), np.float32)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        ik.conv2d(x, np.ones((16, 1, 3, 3), np.float32), padding=1, groups=16, out=out)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)"""
    assert int(run(sys.executable, "-c", script, env={"PYTHONPATH": module_path}).stdout) < 16000


def test_the_gil_is_released(ik):
    a, seen = random(600, 600), threading.Event()
    calls = iter(range(1000))

    def multiply():
        while not seen.is_set() and next(calls, None) is not None:
            ik.matmul(a, a, out=out)

    # With this interval, only a thread that gives up the GIL lets another run.
    out, interval = a.copy(), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=multiply)
        worker.start()
        seen.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert next(calls, None) is not None


def test_the_c_functions_work_through_ctypes(ik):
    library = ctypes.CDLL(ik._native.__file__)
    library.isakit_kernels_isa.restype = ctypes.c_char_p
    matmul = library.isakit_kernels_matmul_f32
    matmul.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int64] * 3
    out = np.empty_like(M)
    assert library.isakit_kernels_isa().decode() == ik.isa()
    assert matmul(M.ctypes.data, M.ctypes.data, out.ctypes.data, 4, 4, 4) == 0
    assert np.array_equal(out, ik.matmul(M, M))
    assert matmul(M.ctypes.data, None, out.ctypes.data, 4, 4, 4) == -1


SMOKE = """if True:
    import numpy as np, isakit_kernels as ik
    assert (ik.conv2d(np.ones((1, 1, 9, 40)), np.ones((2, 1, 5, 5))) == 25).all()
    print(ik.isa())"""


@pytest.mark.parametrize("level", LEVELS)
def test_the_cap_selects_the_variant(module_path, level):
    need_level(level)
    env = {"PYTHONPATH": module_path, "ISAKIT_MAX_ISA": level}
    assert run(sys.executable, "-c", SMOKE, env=env).stdout == f"{level}\n"


def test_the_module_runs_on_the_oldest_cpu_that_numpy_accepts(module_path):
    # An inherited core type would make NumPy's own OpenBLAS trap.
    env = {"PYTHONPATH": module_path, "OPENBLAS_CORETYPE": "Prescott"}
    done = run(*emulated("qemu64,vendor=GenuineIntel"), sys.executable, "-c", SMOKE, env=env)
    assert done.stdout == "x86-64\n"
