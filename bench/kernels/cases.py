"""The cases, and how each library runs them."""

import ctypes
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import isakit_kernels as ik
import numpy as np
import torch
from numpy.typing import NDArray
from results import COMPILED, LIMIT, OURS, PREPARED, UNCONVERTED
from shapes import MATRIX_VECTOR, SUITES, Conv, Shape

Array = NDArray[Any]
ROW_MAJOR, TRANSPOSED = 101, 112  # CBLAS's constants


@dataclass
class Case:
    """Each run writes `out`, or returns its result. A library with several runs counts its best."""

    out: Array
    bound: str = ""
    runs: list[tuple[str, Callable[[], Any]]] = field(default_factory=list)

    def add(self, library: str, function: Callable[..., Any], *args: Any, **options: Any) -> None:
        self.runs.append((library, partial(function, *args, **options)))


def random(*shape: int, dtype: type = np.float32) -> Array:
    values: Array = np.random.default_rng(shape).random(shape, dtype=dtype)
    values -= 0.5
    return values


def pointer(array: Array) -> ctypes.c_void_p:
    return array.ctypes.data_as(ctypes.c_void_p)  # keeps the array alive


def sizes(*values: int) -> ctypes.c_void_p:
    return pointer(np.array(values, np.int64))


class Cases:
    def __init__(self, helpers: str, threads: int) -> None:
        self.c = ctypes.CDLL(helpers)
        self.blas = ctypes.CDLL(f"{sys.prefix}/lib/libopenblas.so")
        for name in ("onednn_conv2d", "onednn_batch", "onednn_prelu", "fftw_spectrogram_plan"):
            getattr(self.c, name).restype = ctypes.c_void_p
        for name in ("onednn_run", "onednn_matmul", "openblas_batch", "fftw_spectrogram"):
            getattr(self.c, name).restype = None
        self.c.onednn_run_unconverted.restype = self.blas.cblas_somatcopy.restype = None
        ik.set_num_threads(threads)
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)

    def memory_bound(self, x: Array, out: Array) -> Case:
        case = Case(out, "memory")
        fan = max(round(out.nbytes / x.nbytes), 1)
        length = ctypes.c_long(min(x.nbytes, out.nbytes // fan))
        for stream in (0, 1):
            case.add(LIMIT, self.c.move_bytes, pointer(x), length, pointer(out), fan, stream)
        if fan == 1:
            case.add(LIMIT, ctypes.memmove, pointer(out), pointer(x), length.value)
        return case

    def compute_bound(self, out: Array, multiply_adds: int) -> Case:
        case = Case(out, "FLOP")
        case.add(LIMIT, self.c.multiply_adds, ctypes.c_long(multiply_adds))
        return case

    def add_onednn(self, case: Case, job: int | None) -> None:
        if job:
            case.add("oneDNN", self.c.onednn_run, ctypes.c_void_p(job))
            weakref.finalize(case, self.c.onednn_free, ctypes.c_void_p(job))

    def conv2d(
        self,
        x: Array,
        w: Array,
        padding: int = 0,
        groups: int = 1,
        stride: int = 1,
        dilation: int = 1,
    ) -> Case:
        options: Any = {"padding": padding, "stride": stride, "dilation": dilation}
        out = ik.conv2d(x, w, groups=groups, **options)
        dense = w.shape[1] > 1
        case = self.compute_bound(out, out.size * w[0].size) if dense else self.memory_bound(x, out)
        case.add(OURS, ik.conv2d, x, w, groups=groups, out=out, **options)
        case.add(PREPARED, ik.PreparedConv2d(w, groups=groups, **options), x, out=out)
        tensors = torch.from_numpy(x), torch.from_numpy(w)
        case.add("PyTorch", torch.conv2d, *tensors, groups=groups, **options)
        filters = sizes(groups, w.shape[0] // groups, *w.shape[1:])
        arrays = pointer(x), sizes(*x.shape), pointer(w), filters, pointer(out), sizes(*out.shape)
        for any_layout in (0, 1) if x.dtype == np.float32 else ():
            job = self.c.onednn_conv2d(*arrays, *options.values(), any_layout)
            self.add_onednn(case, job)
            if job and any_layout:
                case.add(UNCONVERTED, self.c.onednn_run_unconverted, ctypes.c_void_p(job))
        return case

    def matmul(self, m: int, k: int, n: int, batch: int = 1) -> Case:
        leading = [batch] * (batch > 1)
        a, b, out = random(*leading, m, k), random(*leading, k, n), random(*leading, m, n)
        if min(m, n) > 1:
            case = self.compute_bound(out, batch * m * k * n)
        else:
            case, matrix = Case(out, "memory"), max(a, b, key=np.size)
            for runs in (1, 4, 8):
                case.add(
                    LIMIT, self.c.read_bytes, pointer(matrix), ctypes.c_long(matrix.nbytes), runs
                )
        case.add(OURS, ik.matmul, a, b, out=out)
        tensors = [torch.from_numpy(each) for each in (a, b, out)]
        case.add("PyTorch", torch.bmm if leading else torch.mm, *tensors[:2], out=tensors[2])
        arrays = pointer(a), pointer(b), pointer(out)
        if not leading:
            case.add(PREPARED, ik.PreparedMatmul(b), a, out=out)
            case.add("oneDNN", self.c.onednn_matmul, *arrays, sizes(m, k, n))
        self.add_onednn(case, self.c.onednn_batch(*arrays, sizes(batch, m, k, n)))
        functions = self.blas.cblas_sgemv, self.blas.cblas_sgemm
        case.add("OpenBLAS", self.c.openblas_batch, *functions, *arrays, sizes(batch, m, k, n))
        return case

    def of_shape(self, shape: Shape) -> Case:
        """With a limit only where it is that of memory."""
        if isinstance(shape, Conv):
            x = random(shape.batch, shape.inputs, shape.side, shape.side)
            w = random(shape.outputs, shape.inputs // shape.groups, shape.taps, shape.taps)
            case = self.conv2d(x, w, shape.padding, shape.groups, shape.stride, shape.dilation)
        else:
            case = self.matmul(*shape)
        if shape not in SUITES[MATRIX_VECTOR]:
            case.runs = [(library, run) for library, run in case.runs if library != LIMIT]
        return case

    def prelu(self, *shape: int) -> Case:
        x, slope = random(*shape), random(shape[1])
        case = self.memory_bound(x, np.empty_like(x))
        case.add(OURS, ik.prelu, x, slope.reshape(-1, 1, 1), out=case.out)
        case.add("PyTorch", torch.prelu, torch.from_numpy(x), torch.from_numpy(slope))
        job = self.c.onednn_prelu(pointer(x), sizes(*shape), pointer(slope), pointer(case.out))
        self.add_onednn(case, job)
        return case

    def transpose(self, rows: int, columns: int) -> Case:
        x, out = random(rows, columns), random(columns, rows)
        case = self.memory_bound(x, out)
        case.add(OURS, ik.transpose, x, out=out)
        case.add("PyTorch", torch.from_numpy(out).copy_, torch.from_numpy(x).T)
        arrays = pointer(x), columns, pointer(out), rows
        case.add(
            "OpenBLAS",
            self.blas.cblas_somatcopy,
            ROW_MAJOR,
            TRANSPOSED,
            rows,
            columns,
            ctypes.c_float(1),
            *arrays,
        )
        return case

    def spectrogram(self, samples: int, nfft: int, hop: int) -> Case:
        x, window = random(samples), torch.hann_window(nfft)
        out = ik.spectrogram(x, nfft=nfft, hop=hop)
        frames = out.shape[1]
        # By convention a real FFT has 2.5 n log2 n operations, two to a multiply-add.
        case = self.compute_bound(out, int(frames * 1.25 * nfft * np.log2(nfft)))
        case.add(OURS, ik.spectrogram, x, nfft=nfft, hop=hop, out=out)
        plan = ctypes.c_void_p(self.c.fftw_spectrogram_plan(nfft))

        def with_fftw() -> Any:
            arrays = pointer(x), pointer(window.numpy()), pointer(out)
            self.c.fftw_spectrogram(plan, *arrays, nfft, hop, frames)
            return out.reshape(frames, -1).T

        def with_torch() -> Any:
            z = torch.stft(
                torch.from_numpy(x), nfft, hop, window=window, center=False, return_complex=True
            )
            return z.real.square().addcmul_(z.imag, z.imag)

        case.add("FFTW", with_fftw)
        case.add("PyTorch", with_torch)
        return case

    def all(self) -> dict[str, tuple[float, Callable[[], Case]]]:
        """Each case with its goal, a multiple of the best peer's speed."""

        def depthwise(side: int) -> Case:
            return self.conv2d(random(1, 64, side, side), random(64, 1, 3, 3), 1, 64)

        def thin(dtype: type) -> Case:
            return self.conv2d(
                random(100, 1, 100, 100, dtype=dtype), random(3, 1, 3, 3, dtype=dtype)
            )

        def dense() -> Case:
            return self.conv2d(random(1, 64, 56, 56), random(64, 64, 3, 3), 1)

        return {
            "depthwise 3x3, 1x64x512x512": (5, partial(depthwise, 512)),
            "depthwise 3x3, 1x64x56x56": (2, partial(depthwise, 56)),
            "100x1x100x100 by 3x1x3x3": (6, partial(thin, np.float32)),
            "the same in float64": (6, partial(thin, np.float64)),
            "1x64x56x56 by 64x64x3x3": (1, dense),
            "matmul 512x512x512": (0.95, partial(self.matmul, 512, 512, 512)),
            "matmul 64x784x128": (0.95, partial(self.matmul, 64, 784, 128)),
            "PReLU 32x64x122x122": (1.25, partial(self.prelu, 32, 64, 122, 122)),
            "transpose 4096x4096": (1.5, partial(self.transpose, 4096, 4096)),
            "transpose 315x1025": (1.2, partial(self.transpose, 315, 1025)),
            "spectrogram 1M, 1024, hop 124": (1.3, partial(self.spectrogram, 10**6, 1024, 124)),
        }


def jit_case(x_shape: tuple[int, ...], w_shape: tuple[int, ...], stride: int) -> Case:
    x, w = random(*x_shape), random(*w_shape)
    groups = x_shape[1] // w_shape[1]
    conv2d = partial(ik.conv2d, x, w, stride=stride, padding=w_shape[2] // 2, groups=groups)
    case = Case(conv2d())

    def run(jit: bool) -> None:
        ik.set_jit(jit)
        conv2d(out=case.out)
        ik.set_jit(True)

    case.add(OURS, run, True)
    case.add(COMPILED, run, False)
    return case


JIT_CASES = {
    "depthwise 7x7, 1x96x56x56": partial(jit_case, (1, 96, 56, 56), (96, 1, 7, 7), 1),
    "depthwise 5x5, 1x240x28x28": partial(jit_case, (1, 240, 28, 28), (240, 1, 5, 5), 1),
    "depthwise 3x3, stride 2, 1x64x112x112": partial(jit_case, (1, 64, 112, 112), (64, 1, 3, 3), 2),
    "1x3x224x224 by 64x3x7x7, stride 2": partial(jit_case, (1, 3, 224, 224), (64, 3, 7, 7), 2),
    "1x3x224x224 by 32x3x3x3, stride 2": partial(jit_case, (1, 3, 224, 224), (32, 3, 3, 3), 2),
    "1x32x128x128 by 3x32x3x3": partial(jit_case, (1, 32, 128, 128), (3, 32, 3, 3), 1),
}
