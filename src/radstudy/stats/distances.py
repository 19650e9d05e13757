"""Distances between rows, and UMAP's weights for the nearest."""

import numpy as np
from numba import njit

_BLOCK = 32  # rows that stay in the processor's cache while every other row is compared with them


def squared_distances(x: np.ndarray, others: np.ndarray) -> np.ndarray:
    """An array of `x` by `others`. Unlike a matrix product, it rounds a row the same in any batch."""
    return _squared_distances(np.require(x, float, ["C", "W"]), np.require(others, float, ["C", "W"]))


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _squared_distances(x: np.ndarray, others: np.ndarray) -> np.ndarray:
    out = np.empty((len(x), len(others)))
    for start in range(0, len(others), _BLOCK):
        for i in range(len(x)):
            for j in range(start, min(start + _BLOCK, len(others))):
                total = 0.0
                for k in range(x.shape[1]):
                    total += (x[i, k] - others[j, k]) ** 2
                out[i, j] = total
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def memberships(squared: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` nearest columns, the first on a tie, and their shares of its membership.

    Membership is 1 for the nearest, and falls exponentially with distance at the rate that makes it sum to log2(count).
    """
    nearest, shares = np.zeros((len(squared), count), np.int64), np.empty((len(squared), count))
    gaps = np.empty(count)
    for row in range(len(squared)):
        gaps[:] = np.inf
        for column in range(squared.shape[1]):
            place = count - 1
            if squared[row, column] < gaps[place]:
                while place and squared[row, column] < gaps[place - 1]:
                    gaps[place], nearest[row, place] = gaps[place - 1], nearest[row, place - 1]
                    place -= 1
                gaps[place], nearest[row, place] = squared[row, column], column
        for place in range(count - 1, -1, -1):
            gaps[place] = np.sqrt(gaps[place]) - np.sqrt(gaps[0])
        rate = 0.0
        for _ in range(100):  # Newton's method, which cannot overshoot as the sum is convex
            total = slope = 0.0
            for place in range(count):
                shares[row, place] = np.exp(-rate * gaps[place]) if gaps[place] < np.inf else 0.0
                total += shares[row, place]
                slope += shares[row, place] * gaps[place] if shares[row, place] else 0.0
            if total < np.log2(count) + 1e-9 or slope < 1e-100:
                break
            rate += (total - np.log2(count)) / slope
        for place in range(count):
            shares[row, place] /= total
    return nearest, shares
