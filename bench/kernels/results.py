"""The measured times, as ratios and as the tables of the docs."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

from shapes import MATRIX_VECTOR, NETWORKS, SUITES

OURS, PREPARED, LIMIT, COMPILED = "isakit", "prepared", "limit", "compiled"
UNCONVERTED = "unconverted"  # oneDNN, with its own layout in and out
NOT_PEERS = {OURS, PREPARED, LIMIT, UNCONVERTED}
NETWORK_GOAL, SHAPE_GOAL, MEMORY_GOAL = 1.2, 0.95, 0.9
LEAST_MS = 0.02  # below this, much of a call's time is Python's
ISA_TITLES = {"x86-64-v4": "AVX-512", "x86-64-v3": "AVX2"}


@dataclass
class Timing:
    """One case in one configuration."""

    bound: str
    goal: float
    ms: dict[str, float]

    @property
    def best_peer(self) -> str:
        return min(self.ms.keys() - NOT_PEERS, key=self.ms.__getitem__)

    @property
    def speedup(self) -> float:
        return self.ms[self.best_peer] / self.ms[OURS]

    def ours(self, prepared: bool) -> float:
        """A product of two batches has no weights to prepare."""
        return self.ms.get(PREPARED if prepared else OURS, self.ms[OURS])

    def ratio(self, prepared: bool) -> float:
        return self.ms[self.best_peer] / self.ours(prepared)


class Results:
    """Timings by (ISA, threads) and then by case, the best ISA first."""

    def __init__(self, configurations: list[Any]) -> None:
        self.isas = [isa for isa in ISA_TITLES if any(c["isa"] == isa for c in configurations)]
        found = {(c["isa"], c["threads"]): c for c in configurations}
        self.peers, self.jit, self.shapes = (
            {
                (isa, threads): {
                    name: Timing(**case) for name, case in found[isa, threads][group].items()
                }
                for isa in self.isas
                for threads in (1, 2)
            }
            for group in ("peers", "jit", "shapes")
        )


def title(isa: str, threads: int) -> str:
    return f"{ISA_TITLES[isa]}, {threads} thread{'s' * (threads > 1)}"


def table(heading: str, columns: list[str], rows: Iterable[list[str]]) -> str:
    lines = [["Case", *columns], ["---", *["--:"] * len(columns)], *rows]
    return f"{heading}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def marked(ratio: float, goal: float) -> str:
    return f"{ratio:.2f}" + " †" * (round(ratio, 2) < goal)


def long_shapes(shapes: dict[str, Timing]) -> dict[str, Timing]:
    return {name: timing for name, timing in shapes.items() if timing.ms[OURS] > LEAST_MS}


def network_table(results: Results) -> str:
    def cell(suite: str, shapes: dict[str, Timing]) -> str:
        layers = [shapes[str(shape)] for shape in SUITES[suite].elements()]
        # OpenBLAS has no convolution, and borrows the best one.
        theirs = min(
            sum(layer.ms.get(peer, layer.ms[layer.best_peer]) for layer in layers)
            for peer in {peer for layer in layers for peer in layer.ms} - NOT_PEERS
        )
        own_layout = sum(
            min(layer.ms["oneDNN"], layer.ms.get(UNCONVERTED, math.inf)) for layer in layers
        )
        plain, prepared = (sum(layer.ours(each) for layer in layers) for each in (False, True))
        return (
            f"{theirs / plain:.2f} / {marked(theirs / prepared, NETWORK_GOAL)} "
            f"({own_layout / prepared:.2f})"
        )

    rows = (
        [suite, *(cell(suite, shapes) for shapes in results.shapes.values())]
        for suite in SUITES
        if suite.split(",")[0] in NETWORKS
    )
    heading = (
        "A network's summed speed as a multiple of the best peer's, unprepared / prepared. "
        f"† is short of {NETWORK_GOAL}. In brackets: prepared, beside a oneDNN that keeps its own "
        "layout between layers."
    )
    return table(heading, [title(*key) for key in results.shapes], rows)


def shape_table(results: Results) -> str:
    def both(figure: Callable[[bool], float], style: str = ".2f") -> str:
        return " / ".join(format(figure(prepared), style) for prepared in (False, True))

    def column(shapes: dict[str, Timing]) -> dict[str, str]:
        def mean(suite: str) -> str:
            timings = [shapes[str(shape)] for shape in SUITES[suite]]
            return both(lambda each: geometric_mean(t.ratio(each) for t in timings))

        def worst(prepared: bool) -> str:
            name = min(long, key=lambda name: long[name].ratio(prepared))
            return f"{long[name].ratio(prepared):.2f}, {name}"

        long = long_shapes(shapes)
        vectors = [shapes[str(shape)] for shape in SUITES[MATRIX_VECTOR]]
        shares = [timing.ms[LIMIT] / timing.ms[OURS] for timing in vectors]
        return {
            **{f"{suite}, mean": mean(suite) for suite in SUITES if "," not in suite},
            f"matrix-vector, share of the memory limit (goal {MEMORY_GOAL:.0%})": (
                f"{min(shares):.0%} to {max(shares):.0%}"
            ),
            f"shapes over {1e3 * LEAST_MS:g} µs that are below {SHAPE_GOAL} (goal 0)": both(
                lambda each: sum(t.ratio(each) < SHAPE_GOAL for t in long.values()), "d"
            )
            + f" of {len(long)}",
            "the worst, unprepared": worst(False),
            "the worst, prepared": worst(True),
        }

    columns = [column(shapes) for shapes in results.shapes.values()]
    rows = ([name, *(each[name] for each in columns)] for name in columns[0])
    heading = "Each shape beside the peer that is best at it, unprepared / prepared."
    return table(heading, [title(*key) for key in results.shapes], rows)


def speedup_table(results: Results) -> str:
    def cell(timing: Timing) -> str:
        return marked(timing.speedup, timing.goal)

    rows = (
        [name, f"{first.goal:g}", *(cell(cases[name]) for cases in results.peers.values())]
        for name, first in results.peers[results.isas[0], 1].items()
    )
    heading = "Speed as a multiple of the best peer's. † is short of the goal."
    return table(heading, ["Goal", *(title(*key) for key in results.peers)], rows)


def time_table(results: Results) -> str:
    isa = results.isas[0]
    rows = (
        [
            name,
            f"{one.ms[OURS]:.3g}",
            ", ".join(
                f"{who} {ms:.3g}"
                for who, ms in sorted(one.ms.items(), key=lambda item: item[1])
                if who not in NOT_PEERS
            ),
            f"{one.ms[LIMIT] / one.ms[OURS]:.0%} of {one.bound}",
            f"{one.ms[OURS] / results.peers[isa, 2][name].ms[OURS]:.2f}",
        ]
        for name, one in results.peers[isa, 1].items()
    )
    columns = ["isakit", "Peers", "Share of the limit", "Gain from 2 threads"]
    return table(f"Milliseconds with {title(isa, 1)}.", columns, rows)


def jit_table(results: Results) -> str:
    rows = (
        [name, *(f"{results.jit[isa, 1][name].speedup:.2f}" for isa in results.isas)]
        for name in results.jit[results.isas[0], 1]
    )
    heading = "The JIT's speed as a multiple of the compiled kernel's."
    return table(heading, [title(isa, 1) for isa in results.isas], rows)


def markdown(results: Results, setup: str) -> str:
    tables = (make(results) for make in (speedup_table, time_table, jit_table))
    networks = [network_table(results), shape_table(results)]
    shapes = "![Every shape's speed as a multiple of the best peer's](kernel-shapes.svg)\n"
    chart = "![Speed as a multiple of the best peer's](kernels.svg)\n"
    return "\n".join(["", setup + "\n", *networks, shapes, chart, *tables, ""])
