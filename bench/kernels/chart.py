"""Draws the speed-ups of the named cases as bars, and those of all shapes as dots."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from results import OURS, SHAPE_GOAL, Results, long_shapes, title

COLOURS = ["#1f5fa8", "#8db8e8", "#c2571a", "#f2b58c"]


def save(figure: Figure, path: Path) -> None:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "isakit"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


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
    save(figure, path)


def draw_shapes(results: Results, path: Path) -> None:
    figure = Figure(figsize=(8.5, 3 * len(results.isas)), layout="constrained")
    grid = figure.subplots(len(results.isas), 2, sharex=True, sharey=True, squeeze=False)
    for axes, (key, shapes) in zip(grid.flat, results.shapes.items(), strict=True):
        timings = long_shapes(shapes).values()
        times = [timing.ms[OURS] for timing in timings]
        for label, colour in (("unprepared", COLOURS[3]), ("prepared", COLOURS[0])):
            ratios = [timing.ratio(label == "prepared") for timing in timings]
            axes.plot(times, ratios, ".", markersize=3, color=colour, label=label)
        axes.axhline(SHAPE_GOAL, color="black", linewidth=0.8, label="goal")
        axes.set(title=title(*key), xscale="log")
        axes.set_yscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g} ms")
        axes.yaxis.set_major_formatter("{x:g}×")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("speed as a multiple of the best peer's", fontsize="medium")
    grid[0, -1].legend(markerscale=3)
    save(figure, path)
