"""Times the cases in one configuration, and prints the milliseconds as JSON."""

import argparse
import json
import sys
import time
from typing import Any

import isakit_kernels as ik
import numpy as np
from cases import JIT_CASES, Case, Cases
from results import LIMIT, OURS, SHAPE_GOAL, UNCONVERTED
from shapes import SUITES

TURN_SECONDS = 0.02
SHAPE_TURN_SECONDS = 0.004  # there are hundreds
REST_SECONDS = 0.003  # lets the last library's threads stop spinning
PERCENTILE = 5


def check_agreement(name: str, case: Case) -> None:
    dict(case.runs)[OURS]()
    expected = case.out.copy()
    for library, run in case.runs:
        if library not in (LIMIT, UNCONVERTED):
            case.out.fill(0)
            returned = run()
            result = case.out if returned is None else np.asarray(returned)
            if not np.abs(result - expected).max() <= 1e-5 * np.abs(expected).max():
                sys.exit(f"{name}: {library} and {OURS} give different results")


def milliseconds(case: Case, rounds: int, turn: float, rest: float) -> dict[str, float]:
    """The libraries take short turns, so that a disturbance falls on all alike."""
    samples: list[list[float]] = [[] for _ in case.runs]
    for _ in range(rounds):
        for (_, run), times in zip(case.runs, samples, strict=True):
            time.sleep(rest)
            start = now = time.perf_counter()
            # A quick call runs twice at least, since the first finds the caches full of another's.
            enough = len(times) + 2
            while now - start < turn or (len(times) < enough and now - start < TURN_SECONDS):
                before = now
                run()
                now = time.perf_counter()
                times.append(1e3 * (now - before))
    best: dict[str, float] = {}
    for (library, _), times in zip(case.runs, samples, strict=True):
        best[library] = min(best.get(library, np.inf), float(np.percentile(times, PERCENTILE)))
    return best


def show(name: str, times: dict[str, float]) -> None:
    print(f"{name:38}", *(f"{who} {ms:.4g} " for who, ms in times.items()), file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("helpers", help="the library built from this folder's C sources")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    parser.add_argument("--shape-rounds", type=int, default=4)
    parser.add_argument("--suite", default="", help="only the suites whose names start so")
    options = parser.parse_args()

    results: dict[str, Any] = {"isa": ik.isa(), "threads": options.threads, "peers": {}, "jit": {}}
    jit = {name: (1.0, make) for name, make in JIT_CASES.items() if options.threads == 1}
    peers = Cases(options.helpers, options.threads)
    groups: dict[str, Any] = {} if options.suite else {"peers": peers.all(), "jit": jit}
    for group, cases in groups.items():
        for name, (goal, make) in cases.items():
            if options.only not in name:
                continue
            case = make()
            check_agreement(name, case)
            times = milliseconds(case, options.rounds, TURN_SECONDS, REST_SECONDS)
            results[group][name] = {"bound": case.bound, "goal": goal, "ms": times}
            show(name, times)
    results["shapes"] = {}
    suites = (shapes for name, shapes in SUITES.items() if name.startswith(options.suite))
    for shape in dict.fromkeys(shape for shapes in suites for shape in shapes):
        if options.only not in str(shape):
            continue
        case = peers.of_shape(shape)
        check_agreement(str(shape), case)
        rest = REST_SECONDS * (options.threads > 1)
        times = milliseconds(case, options.shape_rounds, SHAPE_TURN_SECONDS, rest)
        results["shapes"][str(shape)] = {"bound": case.bound, "goal": SHAPE_GOAL, "ms": times}
        show(str(shape), times)
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
