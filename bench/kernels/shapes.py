"""The convolutions and products of five networks, and other suites of shapes."""

import math
import random
from collections import Counter
from typing import NamedTuple


class Conv(NamedTuple):
    batch: int
    inputs: int
    side: int
    outputs: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    groups: int = 1

    @property
    def padding(self) -> int:
        """What keeps the size, apart from the stride. Patches have none."""
        return 0 if self.taps == self.stride else self.dilation * (self.taps - 1) // 2

    def __str__(self) -> str:
        options = {"stride": self.stride, "dilation": self.dilation, "groups": self.groups}
        return (
            f"{self.batch}x{self.inputs}x{self.side}x{self.side} by "
            f"{self.outputs}x{self.inputs // self.groups}x{self.taps}x{self.taps}"
        ) + "".join(f", {name} {value}" for name, value in options.items() if value != 1)


class Matmul(NamedTuple):
    """A single product's second factor counts as weights, which a library may prepare."""

    m: int
    k: int
    n: int
    batch: int = 1

    def __str__(self) -> str:
        return f"{self.batch} times " * (self.batch > 1) + f"matmul {self.m}x{self.k}x{self.n}"


Shape = Conv | Matmul


def resnet_50(batch: int) -> list[Shape]:
    layers: list[Shape] = [Conv(batch, 3, 224, 64, 7, 2)]
    channels, side = 64, 56
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            layers += [
                Conv(batch, channels, side, width),
                Conv(batch, width, side, width, 3, stride),
            ]
            if block == 0:
                layers.append(Conv(batch, channels, side, 4 * width, 1, stride))
            channels, side = 4 * width, side // stride
            layers.append(Conv(batch, width, side, channels))
    return [*layers, Matmul(batch, 2048, 1000)]


def mobilenet_v2(batch: int) -> list[Shape]:
    layers: list[Shape] = [Conv(batch, 3, 224, 32, 3, 2)]
    channels, side = 32, 112
    stages = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for outputs, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = channels if outputs == 16 else 6 * channels
            if wide != channels:
                layers.append(Conv(batch, channels, side, wide))
            layers.append(Conv(batch, wide, side, wide, 3, stride, groups=wide))
            channels, side = outputs, side // stride
            layers.append(Conv(batch, wide, side, channels))
    return [*layers, Conv(batch, 320, 7, 1280), Matmul(batch, 1280, 1000)]


def convnext_t(batch: int) -> list[Shape]:
    layers: list[Shape] = [Conv(batch, 3, 224, 96, 4, 4)]
    for width, side, blocks in ((96, 56, 3), (192, 28, 3), (384, 14, 9), (768, 7, 3)):
        if width > 96:
            layers.append(Conv(batch, width // 2, 2 * side, width, 2, 2))
        rows = batch * side * side
        spatial = Conv(batch, width, side, width, 7, groups=width)
        layers += [spatial, Matmul(rows, width, 4 * width), Matmul(rows, 4 * width, width)] * blocks
    return [*layers, Matmul(batch, 768, 1000)]


def u_net(batch: int) -> list[Shape]:
    """Five levels from 32 channels at 256x256. Each 2x2 up-convolution is its 1x1 equivalent."""
    layers: list[Shape] = []
    for level in range(5):
        width, side = 32 << level, 256 >> level
        same = Conv(batch, width, side, width, 3)
        layers += [Conv(batch, width // 2 if level else 3, side, width, 3), same]
        if level < 4:
            up = Conv(batch, 2 * width, side // 2, 4 * width)
            layers += [up, Conv(batch, 2 * width, side, width, 3), same]
    return [*layers, Conv(batch, 32, 256, 1)]


def vit_b_16(batch: int) -> list[Shape]:
    rows, heads = 197 * batch, 12 * batch
    block = [Matmul(rows, 768, width) for width in (2304, 768, 3072)]
    block += [Matmul(rows, 3072, 768), Matmul(197, 64, 197, heads), Matmul(197, 197, 64, heads)]
    return [Conv(batch, 3, 224, 768, 16, 16), *block * 12, Matmul(batch, 768, 1000)]


def random_shapes(count: int, seed: int) -> list[Shape]:
    """Sizes are even on a scale of ratios. Each shape has 0.2 to 400 million multiply-adds."""
    chance = random.Random(seed)

    def size(least: int, most: int) -> int:
        return round(math.exp(chance.uniform(math.log(least), math.log(most))))

    shapes: list[Shape] = []
    while len(shapes) < count:
        shape: Shape
        if len(shapes) % 5 < 2:
            shape = Matmul(size(1, 4096), size(8, 4096), size(1, 4096))
            work = math.prod(shape)
        else:
            groups = chance.choice([1, 1, 1, 1, size(2, 32), 0])
            inputs, outputs = size(3, 512) // (groups or 1) + 1, size(4, 512) // (groups or 1) + 1
            if groups == 0:
                groups, inputs, outputs = size(16, 512), 1, 1
            taps, stride = chance.choice([1, 1, 3, 3, 3, 5, 7]), chance.choice([1, 1, 1, 2])
            dilation = chance.choice([1, 1, 1, 2, 4]) if taps > 1 else 1
            batch, side = chance.choice([1, 1, 2, 8]), size(6, 160)
            channels = groups * inputs, side, groups * outputs
            shape = Conv(batch, *channels, taps, stride, dilation, groups)
            work = batch * groups * inputs * outputs * (taps * side // stride) ** 2
        if 2e5 <= work <= 4e8:
            shapes.append(shape)
    return shapes


NETWORKS = {
    "ResNet-50": resnet_50,
    "MobileNetV2": mobilenet_v2,
    "ConvNeXt-T": convnext_t,
    "U-Net": u_net,
    "ViT-B/16": vit_b_16,
}
MATRIX_VECTOR = "matrix-vector"
SUITES: dict[str, Counter[Shape]] = {
    f"{name}, batch {batch}": Counter(layers(batch))
    for name, layers in NETWORKS.items()
    for batch in (1, 8)
}
SUITES[MATRIX_VECTOR] = Counter(
    shape
    for rows, columns in ((4096, 4096), (1024, 4096), (11008, 2048), (1000, 3000))
    for shape in (Matmul(1, rows, columns), Matmul(rows, columns, 1))
)
SUITES["tiny matrices"] = Counter(
    Matmul(*sizes, batch)
    for sizes in ((3, 3, 3), (4, 4, 4), (8, 8, 8), (16, 16, 16), (32, 32, 32), (12, 20, 7))
    for batch in (100, 4000)
)
# The kernels were tuned on seeds 1 to 3, so another shows how far that carries.
SUITES["random shapes"] = Counter(random_shapes(200, seed=4))
