"""The grey-level run length matrix."""

import numpy as np

from radstudy.features.compiled import at, kernel
from radstudy.features.footprint import Footprint, directions
from radstudy.features.texture.levels import Levels, batches
from radstudy.features.texture.sizes import NAMES, size_features


def run_features(levels: Levels, part: slice, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A row of `sizes.NAMES` for each group of steps, from the weighted sum of their matrices."""
    footprint = levels.footprint
    positions, offsets = footprint.positions[part], groups @ footprint.strides
    reached = np.zeros((len(levels.greys), max(footprint.inside.shape) + 2), np.int32)
    lengths, found = np.empty(len(levels.grid), np.uint16), np.empty((len(groups), len(NAMES)))
    for batch in batches(len(groups), reached.size):
        matrices = np.zeros((len(found[batch]), *reached.shape))
        _count_runs(levels.grid, positions, offsets[batch], weights, lengths, reached, matrices)
        found[batch] = size_features(matrices, levels.greys, None, len(positions) * weights.sum())
    return found


def lined_directions(footprint: Footprint, flat_axis: int | None) -> np.ndarray:
    """The directions along which some line meets two of the region's voxels: the others have no runs to speak of."""

    def lined(step: np.ndarray) -> bool:
        indices, axis = footprint.indices, np.flatnonzero(step)[0]
        return len(np.unique(indices - np.outer(indices[:, axis], step), axis=0)) < len(indices)

    steps = directions((1,), flat_axis)
    sampled = footprint.positions[:: len(footprint.positions) // 512 + 1]
    touching = footprint.padded.ravel()[sampled + (steps @ footprint.strides)[:, None]].any(axis=1)
    return steps[[touches or lined(step) for step, touches in zip(steps, touching, strict=True)]]


@kernel
def _count_runs(
    grid: np.ndarray,
    positions: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    lengths: np.ndarray,
    reached: np.ndarray,
    out: np.ndarray,
) -> None:
    """Counts the runs that reach each length, which needs no branch; those that end there are the difference."""
    for group in range(len(offsets)):
        for step in range(len(weights)):
            offset, longest = offsets[group, step], 0
            for voxel in range(len(positions)):
                here, behind = at(positions[voxel]), at(positions[voxel] - offset)
                lengths[here] = lengths[behind] * (grid[behind] == grid[here]) + 1
            for voxel in range(len(positions)):  # in one loop with the above, each store would stall the next load
                here = at(positions[voxel])
                reached[grid[here], lengths[here]] += 1
                longest = max(longest, int(lengths[here]))
            for row in range(len(reached)):
                for column in range(1, longest + 1):
                    out[group, row, column] += weights[step] * (reached[row, column] - reached[row, column + 1])
                    reached[row, column] = 0
