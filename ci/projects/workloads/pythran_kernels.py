"""Array expressions that Pythran turns into xsimd's arithmetic, sums and special functions."""

import numpy as np


# pythran export work(int, int)
def work(size: int, rounds: int) -> float:
    x = np.linspace(0.1, 1.4, size)
    total = 0.0
    for step in range(rounds):
        y = x * (1 - 1e-5 * step) + 0.05
        haversine = np.sin((y - x) / 2) ** 2 + np.cos(x) * np.cos(y) * np.sin(x / 2) ** 2
        total += np.sum(np.arctan2(np.sqrt(haversine), np.sqrt(1 - haversine)))
        total += np.sum(100 * (y - x**2) ** 2 + (1 - x) ** 2)
        total += np.sum(np.exp(-x * y) * np.log(1 + y))
    return total
