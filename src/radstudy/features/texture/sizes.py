"""The features of a matrix of grey level by size. A size is a run's length, a zone's area or depth, or a count."""

import math

import numpy as np

from radstudy.features.compiled import inner, kernel

NAMES = (
    *("small", "large", "low", "high", "small_low", "small_high", "large_low", "large_high"),
    *("grey_nonuniformity", "grey_nonuniformity_norm", "size_nonuniformity", "size_nonuniformity_norm"),
    *("percentage", "grey_variance", "size_variance", "entropy", "energy"),
)


def size_features(matrices: np.ndarray, greys: np.ndarray, sizes: np.ndarray | None, voxels: float) -> np.ndarray:
    """A row of `NAMES` for each matrix, whose column k counts size `sizes[k]`, by default k."""
    found = np.empty((len(matrices), len(NAMES)))
    _features_of_each(matrices, greys, np.arange(matrices.shape[2]) if sizes is None else sizes, float(voxels), found)
    return found


@kernel
def _features_of_each(
    matrices: np.ndarray, greys: np.ndarray, sizes: np.ndarray, voxels: float, out: np.ndarray
) -> None:
    for k in range(len(matrices)):
        found = _features(matrices[k], greys, sizes, voxels)
        for column in range(len(found)):
            out[k, column] = found[column]


@inner
def _features(matrix: np.ndarray, greys: np.ndarray, sizes: np.ndarray, voxels: float) -> tuple[float, ...]:
    by_grey, by_size = np.zeros(len(greys)), np.zeros(len(sizes))
    total = logs = squares = grey_sum = size_sum = 0.0
    small = large = low = high = small_low = small_high = large_low = large_high = 0.0
    for i in range(1, len(greys)):
        row = row_small = row_large = 0.0
        for j in range(len(sizes)):
            count = matrix[i, j]
            if count > 0:
                size = float(sizes[j])
                row += count
                row_small += count / (size * size)
                row_large += count * size * size
                size_sum += count * size
                by_size[j] += count
                squares += count * count
                logs += count * math.log2(count)
        grey = float(greys[i])
        by_grey[i] = row
        total += row
        grey_sum += row * grey
        small += row_small
        large += row_large
        low += row / (grey * grey)
        high += row * grey * grey
        small_low += row_small / (grey * grey)
        small_high += row_small * grey * grey
        large_low += row_large / (grey * grey)
        large_high += row_large * grey * grey
    grey_squares = size_squares = grey_spread = size_spread = 0.0
    for i in range(len(greys)):
        away = greys[i] - grey_sum / total
        grey_squares += by_grey[i] * by_grey[i]
        grey_spread += by_grey[i] * away * away
    for j in range(len(sizes)):
        away = sizes[j] - size_sum / total
        size_squares += by_size[j] * by_size[j]
        size_spread += by_size[j] * away * away
    return (
        small / total,
        large / total,
        low / total,
        high / total,
        small_low / total,
        small_high / total,
        large_low / total,
        large_high / total,
        grey_squares / total,
        grey_squares / (total * total),
        size_squares / total,
        size_squares / (total * total),
        total / voxels,
        grey_spread / total,
        size_spread / total,
        math.log2(total) - logs / total if squares < total * total else 0.0,
        squares / (total * total),
    )
