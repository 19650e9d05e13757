"""The maximal correlation coefficient: the second singular value of the matrix scaled by its margins.

The first singular vector is known, so a few Lanczos steps orthogonal to it replace a full eigendecomposition.
"""

import math

import numpy as np

from radstudy.features.compiled import summing_kernel

_EPSILON = float(np.spacing(1))
_MOST_STEPS = 300


def maximal_correlations(matrices: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """The matrices are overwritten. Row and column 0 are unused, and `margins[k]` holds the row and column sums."""
    count, size, _ = matrices.shape
    eigenvalues = np.ones(count)
    if size > 2:
        _second_eigenvalues(matrices, margins, np.empty((min(size, _MOST_STEPS) + 1, size)), eigenvalues)
    return np.sqrt(eigenvalues)


@summing_kernel
def _second_eigenvalues(matrices: np.ndarray, margins: np.ndarray, basis: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(matrices)):
        out[k] = _second_eigenvalue(matrices[k], margins[k, 0], margins[k, 1], basis)


@summing_kernel
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@summing_kernel
def _add(target: np.ndarray, source: np.ndarray, factor: float) -> None:
    for k in range(len(target)):
        target[k] += factor * source[k]


@summing_kernel
def _top_eigenvalue(diagonal: np.ndarray, squares: np.ndarray, size: int, low: float) -> float:
    """Of a tridiagonal matrix, by bisection: all pivots are negative only above the largest eigenvalue."""
    high = 1.000001
    while high - low > 1e-13 * high + 1e-24:
        middle = (low + high) / 2
        pivot = diagonal[0] - middle
        for k in range(1, size):
            if pivot >= 0:
                break
            pivot = diagonal[k] - middle - squares[k - 1] / pivot
        if pivot < 0:
            high = middle
        else:
            low = middle
    return low


@summing_kernel
def _second_eigenvalue(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, basis: np.ndarray) -> float:
    size, total = len(matrix), 0.0
    for i in range(size):
        total += rows[i]
    if total == 0:
        return math.nan
    guard = _EPSILON * total * total  # pyradiomics adds this, and with rare levels it shows
    vector, through = np.zeros(size), np.zeros(size)
    for i in range(size):
        basis[0, i] = math.sqrt(rows[i] / total)
        vector[i] = math.sin(1.0 + 0.7 * i * i) if rows[i] > 0 else 0.0
        matrix[i, 0] = 0.0
        for j in range(size):
            matrix[i, j] /= math.sqrt(rows[i] * columns[j] + guard)
    diagonal, squares = np.zeros(len(basis)), np.zeros(len(basis))
    value, steps = 0.0, 0
    while True:
        for _ in range(2):  # twice is enough to undo rounding
            for earlier in range(steps + 1):
                _add(vector, basis[earlier], -_dot(vector, basis[earlier]))
        square = _dot(vector, vector)
        exhausted = square < 1e-26 or steps == len(basis) - 1
        if steps and (exhausted or steps % 3 == 0):
            before, value = value, _top_eigenvalue(diagonal, squares, steps, value)
            exhausted = exhausted or value - before <= 1e-12 * value
        if exhausted:
            return value
        if steps:
            squares[steps - 1] = square
        steps += 1
        for i in range(size):
            basis[steps, i] = vector[i] / math.sqrt(square)
            through[i] = 0.0
        for i in range(size):
            factor = basis[steps, i]
            for j in range(size):
                through[j] += factor * matrix[i, j]
        diagonal[steps - 1] = _dot(through, through)
        for i in range(size):
            product = 0.0
            for j in range(size):
                product += matrix[i, j] * through[j]
            vector[i] = product
