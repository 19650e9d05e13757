"""Each voxel against its neighbours: the dependence matrix and the grey tone difference matrix."""

from dataclasses import dataclass

import numpy as np

from radstudy.features.compiled import at, kernel
from radstudy.features.texture.levels import Levels
from radstudy.features.texture.sizes import size_features

TONE_NAMES = ("coarseness", "contrast", "busyness", "complexity", "strength")
_COARSEST = 1e6
_STRETCH, _GAP = 1024, 48  # voxels that are visited together, and the widest gap in the region among them


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """By level: voxels by their number of like neighbours plus one; summed tone differences; voxels with none."""

    greys: np.ndarray
    dependence: np.ndarray
    differences: np.ndarray
    isolated: np.ndarray

    @classmethod
    def of(cls, levels: Levels, part: slice, steps: np.ndarray, tolerance: int) -> "Neighbourhoods":
        offsets, size = steps @ levels.footprint.strides, len(levels.greys)
        tallies = np.zeros((size, 2 * len(steps) + 2)), np.zeros(size), np.zeros(size)
        _visit(levels.grid, levels.binned, levels.footprint.positions[part], offsets, tolerance, *tallies)
        return cls(levels.greys, *tallies)

    def dependence_features(self) -> np.ndarray:
        """A row of `sizes.NAMES`."""
        return size_features(self.dependence[None], self.greys, None, self.dependence.sum())

    def tone_features(self, count_isolated: bool) -> np.ndarray:
        """A row of `TONE_NAMES`, unless no voxel counts."""
        counts = self.dependence.sum(axis=1) - (0 if count_isolated else self.isolated)
        present, voxels = counts > 0, counts.sum()
        if not voxels:
            return np.empty((0, len(TONE_NAMES)))
        p, s, levels = counts[present] / voxels, self.differences[present], np.count_nonzero(present)
        contrast, busyness, complexity, strength = _level_pairs(self.greys[present], p, s)
        weighted, plain = p @ s, s.sum()
        return np.array(
            [
                1 / weighted if weighted else _COARSEST,
                contrast * plain / (voxels * levels * (levels - 1)) if levels > 1 else 0,
                weighted / busyness if busyness else 0,
                complexity / voxels,
                strength / plain if plain else 0,
            ],
            ndmin=2,
        )


@kernel
def _visit(
    grid: np.ndarray,
    binned: np.ndarray,
    positions: np.ndarray,
    offsets: np.ndarray,
    tolerance: int,
    dependence: np.ndarray,
    differences: np.ndarray,
    isolated: np.ndarray,
) -> None:
    """A stretch of the flat grid at a time, gaps included, so that the inner loop is vectorised."""
    totals, counts, alike = np.zeros(_STRETCH, np.int32), np.zeros(_STRETCH, np.int32), np.zeros(_STRETCH, np.int32)
    first, within = 0, np.int32(tolerance)
    while first < len(positions):
        start, last = positions[first], first + 1
        while last < len(positions) and positions[last] < min(start + _STRETCH, positions[last - 1] + _GAP):
            last += 1
        own = binned[start : positions[last - 1] + 1]
        for k in range(len(own)):
            totals[k] = counts[k] = alike[k] = 0
        for step in range(2 * len(offsets)):
            others = binned[start + (offsets[step // 2] if step % 2 else -offsets[step // 2]) :]
            for k in range(len(own)):
                other, gap = others[k], np.int32(others[k] - own[k])
                totals[k] += other
                counts[k] += other > 0
                alike[k] += (other > 0) & (gap <= within) & (gap >= -within)
        for voxel in range(first, last):
            level, k = grid[at(positions[voxel])], positions[voxel] - start
            dependence[level, at(alike[k] + 1)] += 1
            if counts[k]:
                differences[level] += abs(own[k] - totals[k] / counts[k])
            else:
                isolated[level] += 1
        first = last


@kernel
def _level_pairs(greys: np.ndarray, p: np.ndarray, s: np.ndarray) -> tuple[float, float, float, float]:
    contrast = busyness = complexity = strength = 0.0
    for i in range(len(greys)):
        for j in range(i):
            gap = float(greys[i] - greys[j])
            contrast += p[i] * p[j] * gap * gap
            busyness += abs(greys[i] * p[i] - greys[j] * p[j])
            complexity += gap * (p[i] * s[i] + p[j] * s[j]) / (p[i] + p[j])
            strength += (p[i] + p[j]) * gap * gap
    return 2 * contrast, 2 * busyness, 2 * complexity, 2 * strength
