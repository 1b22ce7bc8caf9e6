"""Compares hnswlib's module with NumPy, at lengths that reach each of its distance functions."""

import itertools

import hnswlib
import numpy as np

for space, length in itertools.product(["l2", "ip", "cosine"], [3, 7, 12, 21, 64]):
    points = np.random.default_rng(length).standard_normal((200, length), np.float32)
    if space == "cosine":
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    exact = ((points[:, None] - points) ** 2).sum(2) if space == "l2" else 1 - points @ points.T
    index = hnswlib.Index(space, length)
    index.init_index(len(points))
    index.add_items(points, num_threads=1)
    index.set_ef(len(points))
    labels, distances = index.knn_query(points, k=1, num_threads=2)
    np.testing.assert_allclose(
        distances, np.take_along_axis(exact, labels.astype(int), 1), atol=1e-4
    )
    np.testing.assert_allclose(distances[:, 0], exact.min(1), atol=1e-4)
