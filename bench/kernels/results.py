"""The measured times, as ratios and as the tables of the docs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

OURS, LIMIT, COMPILED = "isakit", "limit", "compiled"
ISA_TITLES = {"x86-64-v4": "AVX-512", "x86-64-v3": "AVX2"}


@dataclass
class Timing:
    """One case in one configuration."""

    bound: str
    goal: float
    ms: dict[str, float]

    @property
    def best_peer(self) -> str:
        return min(self.ms.keys() - {OURS, LIMIT}, key=self.ms.__getitem__)

    @property
    def speedup(self) -> float:
        return self.ms[self.best_peer] / self.ms[OURS]


class Results:
    """Timings by (ISA, threads) and then by case, the best ISA first."""

    def __init__(self, configurations: list[Any]) -> None:
        self.isas = [isa for isa in ISA_TITLES if any(c["isa"] == isa for c in configurations)]
        found = {(c["isa"], c["threads"]): c for c in configurations}
        self.peers, self.jit = (
            {
                (isa, threads): {
                    name: Timing(**case) for name, case in found[isa, threads][group].items()
                }
                for isa in self.isas
                for threads in (1, 2)
            }
            for group in ("peers", "jit")
        )


def title(isa: str, threads: int) -> str:
    return f"{ISA_TITLES[isa]}, {threads} thread{'s' * (threads > 1)}"


def table(heading: str, columns: list[str], rows: Iterable[list[str]]) -> str:
    lines = [["Case", *columns], ["---", *["--:"] * len(columns)], *rows]
    return f"{heading}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def speedup_table(results: Results) -> str:
    def cell(timing: Timing) -> str:
        return f"{timing.speedup:.2f}" + " †" * (round(timing.speedup, 2) < timing.goal)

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
                if who not in (OURS, LIMIT)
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
    chart = "![Speed as a multiple of the best peer's](kernels.svg)\n"
    return "\n".join(["", setup + "\n", chart, *tables, ""])
