"""Draws the speed-ups as bars."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from results import Results, title

COLOURS = ["#1f5fa8", "#8db8e8", "#c2571a", "#f2b58c"]


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(8.5, 7), layout="constrained")
    axes = figure.add_subplot()
    height = 0.8 / len(results.peers)
    for i, (key, cases) in enumerate(results.peers.items()):
        rows = [row + i * height for row in range(len(cases))]
        gains = [timing.speedup - 1 for timing in cases.values()]
        axes.barh(rows, gains, height, left=1, align="edge", color=COLOURS[i], label=title(*key))
    cases = results.peers[results.isas[0], 1]
    middles = [row + 0.4 for row in range(len(cases))]
    goals = [timing.goal for timing in cases.values()]
    axes.plot(goals, middles, "k|", markersize=28, markeredgewidth=2, label="goal")
    axes.set_yticks(middles, list(cases))
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlabel("speed as a multiple of the best peer's")
    axes.grid(axis="x", color="#ddd")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", markerscale=0.4)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "isakit"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
