"""Zones, the connected voxels of one level: their sizes, and their distances from the region's edge."""

from dataclasses import dataclass

import numpy as np

from radstudy.features.compiled import at, kernel
from radstudy.features.footprint import Footprint, directions
from radstudy.features.texture.levels import Levels
from radstudy.features.texture.sizes import size_features


@dataclass(frozen=True, eq=False)
class Zones:
    """Zone k is `members[firsts[k]:firsts[k + 1]]`. Zones of one slice fill that slice's part of `members`."""

    levels: Levels
    members: np.ndarray
    firsts: np.ndarray

    @classmethod
    def of(cls, levels: Levels, flat_axis: int | None) -> "Zones":
        positions = levels.footprint.positions
        offsets = directions((1,), flat_axis) @ levels.footprint.strides
        members, firsts = np.empty(len(positions) + 1, np.int64), np.empty(len(positions) + 1, np.int64)
        count = _flood(levels.grid.copy(), positions, np.concatenate([offsets, -offsets]), members, firsts)
        firsts[count] = len(positions)
        return cls(levels, members[:-1], firsts[: count + 1])

    def sizes(self) -> np.ndarray:
        return self.firsts[1:] - self.firsts[:-1]

    def least(self, grid: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(grid[self.members], self.firsts[:-1]).astype(np.int64)

    def features(self, measures: np.ndarray, part: slice) -> np.ndarray:
        """A row of `sizes.NAMES`, of the matrix of level by the zones' measures."""
        start, stop, _ = part.indices(len(self.members))
        chosen, greys = slice(*self.firsts.searchsorted([start, stop])), self.levels.greys
        matrix, sizes = _tallied(self.levels.grid, self.members, self.firsts[chosen], measures[chosen], len(greys))
        return size_features(matrix[None], greys, sizes, stop - start)


def edge_distances(footprint: Footprint, flat_axis: int | None) -> np.ndarray:
    """On the flat grid: the fewest steps through faces that lead out of the region."""
    distances = np.zeros(footprint.padded.size, np.uint16)
    _sweep(footprint.positions, np.delete(footprint.strides, [] if flat_axis is None else flat_axis), distances)
    return distances


@kernel
def _flood(grid: np.ndarray, positions: np.ndarray, offsets: np.ndarray, queue: np.ndarray, firsts: np.ndarray) -> int:
    """Breadth first, clearing `grid` as it goes. A neighbour is always written, and kept only if it matches."""
    head = tail = zones = 0
    for voxel in range(len(positions)):
        seed = positions[voxel]
        level = grid[at(seed)]
        if level == 0:
            continue
        firsts[zones] = tail
        zones += 1
        queue[at(tail)] = seed
        tail += 1
        grid[at(seed)] = 0
        while head < tail:
            position, found = queue[at(head)], tail
            head += 1
            for step in range(len(offsets)):
                neighbour = position + offsets[step]
                queue[at(tail)] = neighbour
                tail += grid[at(neighbour)] == level
            for new in range(found, tail):
                grid[at(queue[at(new)])] = 0
    return zones


@kernel
def _tallied(
    grid: np.ndarray, members: np.ndarray, firsts: np.ndarray, measures: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """The zones counted by level and measure, with a column for each measure that occurs; and those measures."""
    largest = count = 0
    for measure in measures:
        largest = max(largest, measure)
    columns, occurring = np.zeros(largest + 1, np.int64), np.zeros(len(measures), np.int64)
    for measure in measures:
        columns[measure] = 1
    for measure in range(largest + 1):
        if columns[measure]:
            columns[measure], occurring[count] = count, measure
            count += 1
    matrix = np.zeros((levels, count))
    for zone in range(len(firsts)):
        matrix[grid[members[firsts[zone]]], columns[measures[zone]]] += 1
    return matrix, occurring[:count]


@kernel
def _sweep(positions: np.ndarray, strides: np.ndarray, distances: np.ndarray) -> None:
    for voxel in range(len(positions)):
        nearest = len(distances)
        for axis in range(len(strides)):
            nearest = min(nearest, distances[at(positions[voxel] - strides[axis])] + 1)
        distances[at(positions[voxel])] = nearest
    for voxel in range(len(positions) - 1, -1, -1):
        here = positions[voxel]
        for axis in range(len(strides)):
            distances[at(here)] = min(distances[at(here)], distances[at(here + strides[axis])] + 1)
