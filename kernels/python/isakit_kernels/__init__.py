"""Tuned kernels for NumPy arrays of float32 or float64.

The arrays of one call have one type. They may have any strides; C-contiguous ones are not copied.
Each kernel returns `out`, or a new array if there is none, and releases the GIL while it works. A
wrong shape or value raises ValueError and a wrong type TypeError, before anything is written.
"""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native

__all__ = [
    "Explanation",
    "PreparedConv2d",
    "PreparedMatmul",
    "conv2d",
    "explain",
    "isa",
    "matmul",
    "num_threads",
    "prelu",
    "set_jit",
    "set_num_threads",
    "spectrogram",
    "transpose",
]
__version__ = _native.version

_Float = TypeVar("_Float", np.float32, np.float64)
_Size2d = int | tuple[int, int]


def conv2d(
    x: NDArray[_Float],
    w: NDArray[_Float],
    bias: NDArray[_Float] | None = None,
    *,
    stride: _Size2d = 1,
    padding: _Size2d | str = 0,
    dilation: _Size2d = 1,
    groups: int = 1,
    out: NDArray[_Float] | None = None,
) -> NDArray[_Float]:
    """PyTorch's conv2d: x is (N, C, H, W), w is (M, C / groups, KH, KW) and bias is (M,).

    stride, padding and dilation are an integer or a (height, width) pair. padding may also be
    "same" or "valid".
    """
    return _native.conv2d(x, w, bias, stride, padding, dilation, groups, out)


class PreparedConv2d(Generic[_Float]):
    """conv2d with a copy of these weights, which it keeps in the forms that are quickest to read.

    It takes images of any size. Several threads may call it at once.
    """

    def __init__(
        self,
        w: NDArray[_Float],
        bias: NDArray[_Float] | None = None,
        *,
        stride: _Size2d = 1,
        padding: _Size2d | str = 0,
        dilation: _Size2d = 1,
        groups: int = 1,
    ) -> None:
        self._run = _native.prepare_conv2d(w, bias, stride, padding, dilation, groups)

    def __call__(
        self, x: NDArray[_Float], *, out: NDArray[_Float] | None = None
    ) -> NDArray[_Float]:
        return self._run(x, out)


class Explanation(NamedTuple):
    """How conv2d would run a call."""

    implementation: str
    passed_over: dict[str, str]
    """Each implementation that is listed before it, with the reason why it does not run."""
    threads: int
    scratch_bytes: int


def explain(
    x: NDArray[_Float],
    w: NDArray[_Float],
    bias: NDArray[_Float] | None = None,
    *,
    stride: _Size2d = 1,
    padding: _Size2d | str = 0,
    dilation: _Size2d = 1,
    groups: int = 1,
) -> Explanation:
    """How conv2d would run these arguments now. Only x's type and the shapes of x and w matter."""
    return Explanation(*_native.explain(x, w, stride, padding, dilation, groups))


def prelu(
    x: NDArray[_Float],
    slope: NDArray[_Float] | _Float | float,
    *,
    out: NDArray[_Float] | None = None,
) -> NDArray[_Float]:
    """x where it is not negative, else x * slope. As in ONNX, slope must broadcast to x's shape."""
    if isinstance(slope, float | np.floating) and isinstance(x, np.ndarray):
        return _native.prelu(x, np.array(slope).astype(x.dtype), out)
    return _native.prelu(x, slope, out)


def matmul(
    a: NDArray[_Float], b: NDArray[_Float], *, out: NDArray[_Float] | None = None
) -> NDArray[_Float]:
    """NumPy's matmul: leading axes broadcast, and a vector is a row of a or a column of b."""
    return _native.matmul(a, b, out)


class PreparedMatmul(Generic[_Float]):
    """matmul by a copy of the matrix b, which it keeps in the form that is quickest to read.

    Several threads may call it at once.
    """

    def __init__(self, b: NDArray[_Float]) -> None:
        self._run = _native.prepare_matmul(b)

    def __call__(
        self, a: NDArray[_Float], *, out: NDArray[_Float] | None = None
    ) -> NDArray[_Float]:
        return self._run(a, out)


def transpose(x: NDArray[_Float], *, out: NDArray[_Float] | None = None) -> NDArray[_Float]:
    """A copy of x with its last two axes swapped."""
    return _native.transpose(x, out)


def spectrogram(
    x: NDArray[_Float],
    *,
    nfft: int,
    hop: int,
    window: NDArray[_Float] | None = None,
    out: NDArray[_Float] | None = None,
) -> NDArray[_Float]:
    """abs(rfft(frame * window)) ** 2, with the shape (nfft // 2 + 1, frames).

    Frames start at 0, hop apart, and are not padded: a signal shorter than nfft has none. The
    default window is the periodic Hann.
    """
    return _native.spectrogram(x, nfft, hop, window, out)


def isa() -> str:
    """The ISA whose variant runs, such as "x86-64-v3". ISAKIT_MAX_ISA can lower it."""
    return _native.isa()


def num_threads() -> int:
    """The most threads that a call uses."""
    return _native.num_threads()


def set_num_threads(n: int | None) -> None:
    """Sets the most threads that a call uses.

    None restores the default: the CPUs in the affinity mask, or OMP_NUM_THREADS if that is less.
    """
    _native.set_num_threads(n)


def set_jit(enabled: bool) -> None:
    """Sets whether conv2d may generate code. The results are the same either way."""
    _native.set_jit(bool(enabled))
