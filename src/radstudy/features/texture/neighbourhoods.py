"""Each voxel against its neighbours: the dependence matrix and the grey tone difference matrix."""

from dataclasses import dataclass

import numpy as np

from radstudy.features.compiled import at, kernel
from radstudy.features.texture.levels import Levels
from radstudy.features.texture.sizes import size_features

TONE_NAMES = ("coarseness", "contrast", "busyness", "complexity", "strength")
_COARSEST = 1e6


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
        _visit(levels.grid, levels.greys, levels.footprint.positions[part], offsets, tolerance, *tallies)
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
    greys: np.ndarray,
    positions: np.ndarray,
    offsets: np.ndarray,
    tolerance: int,
    dependence: np.ndarray,
    differences: np.ndarray,
    isolated: np.ndarray,
) -> None:
    for voxel in range(len(positions)):
        position = positions[voxel]
        level = grid[at(position)]
        grey = greys[level]
        lowest = max(grey - tolerance, 1)
        span = at(grey + tolerance - lowest)
        total = count = alike = 0
        for step in range(len(offsets)):
            ahead, behind = greys[grid[at(position + offsets[step])]], greys[grid[at(position - offsets[step])]]
            total += ahead + behind
            count += int(ahead > 0) + int(behind > 0)
            alike += int(at(ahead - lowest) <= span) + int(at(behind - lowest) <= span)
        dependence[level, at(alike + 1)] += 1
        if count:
            differences[level] += abs(grey - total / count)
        else:
            isolated[level] += 1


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
