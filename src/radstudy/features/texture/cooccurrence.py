"""The grey-level co-occurrence matrix."""

import math

import numpy as np

from radstudy.features.compiled import at, inner, kernel
from radstudy.features.texture.levels import Levels, batches
from radstudy.features.texture.maximal_correlation import maximal_correlations

NAMES = (
    *("joint_max", "joint_avg", "joint_var", "joint_entr", "diff_avg", "diff_var", "diff_entr", "sum_avg", "sum_var"),
    *("sum_entr", "energy", "contrast", "dissimilarity", "inv_diff", "inv_diff_norm", "inv_diff_mom"),
    *("inv_diff_mom_norm", "inv_var", "corr", "auto_corr", "clust_tend", "clust_shade", "clust_prom"),
    *("info_corr1", "info_corr2", "mcc"),
)
_COUNT_LOG_COUNT = np.array([0.0] + [count * math.log2(count) for count in range(1, 1024)])


def cooccurrence_features(
    levels: Levels, part: slice, groups: np.ndarray, weights: np.ndarray, symmetric: bool = True, mcc: bool = False
) -> np.ndarray:
    """A row of `NAMES` for each group of steps, from the weighted sum of their matrices, unless that is empty."""
    footprint, size = levels.footprint, len(levels.greys)
    offsets, found = groups @ footprint.strides, np.full((len(groups), len(NAMES)), math.nan)
    for batch in batches(len(groups), size * size):
        out = found[batch]
        matrices, margins = np.zeros((len(out), size, size)), np.zeros((len(out), 2, size))
        _count_pairs(levels.grid, footprint.positions[part], offsets[batch], weights, symmetric, matrices)
        _features_of_each(matrices, levels.greys, margins, _COUNT_LOG_COUNT, out)
        if mcc:
            out[:, -1] = maximal_correlations(matrices, margins)
    return found[~np.isnan(found[:, 0])]


@kernel
def _count_pairs(
    grid: np.ndarray, positions: np.ndarray, offsets: np.ndarray, weights: np.ndarray, symmetric: bool, out: np.ndarray
) -> None:
    """Column 0 collects the pairs that leave the region."""
    for group in range(len(offsets)):
        matrix = out[group]
        for step in range(len(weights)):
            offset, weight = offsets[group, step], weights[step]
            for voxel in range(len(positions)):
                position = positions[voxel]
                matrix[grid[at(position)], grid[at(position + offset)]] += weight
        if symmetric:
            for i in range(1, len(matrix)):
                for j in range(1, i + 1):
                    matrix[at(i), at(j)] = matrix[at(j), at(i)] = matrix[at(i), at(j)] + matrix[at(j), at(i)]


@kernel
def _features_of_each(
    matrices: np.ndarray, greys: np.ndarray, margins: np.ndarray, count_log_count: np.ndarray, out: np.ndarray
) -> None:
    for k in range(len(matrices)):
        found = _features(matrices[k], greys, margins[k, 0], margins[k, 1], count_log_count)
        for column in range(len(found)):
            out[k, column] = found[column]


@inner
def _moments(counts: np.ndarray, total: float) -> tuple[float, float, float, float, float]:
    """Mean, second to fourth central moments, and entropy of a histogram over 0, 1, 2, ..."""
    mean = second = third = fourth = entropy = 0.0
    for value in range(len(counts)):
        mean += counts[value] / total * value
    for value in range(len(counts)):
        if counts[value] > 0:
            p, away = counts[value] / total, value - mean
            second += p * away * away
            third += p * away * away * away
            fourth += p * away * away * away * away
            entropy -= p * math.log2(p)
    return mean, second, third, fourth, entropy


@inner
def _features(
    matrix: np.ndarray, greys: np.ndarray, rows: np.ndarray, columns: np.ndarray, count_log_count: np.ndarray
) -> tuple[float, ...]:
    """Fills `rows` and `columns` with the margins. All but three features follow from four histograms."""
    top = greys[len(greys) - 1]
    sums, differences = np.zeros(2 * top + 1), np.zeros(top + 1)
    first, second = np.zeros(top + 1), np.zeros(top + 1)
    total = largest = squares = logs = 0.0
    for i in range(1, len(matrix)):
        row, grey = 0.0, greys[at(i)]
        for j in range(1, len(matrix)):
            count = matrix[at(i), at(j)]
            if count > 0:
                row += count
                columns[at(j)] += count
                sums[at(grey + greys[at(j)])] += count
                differences[at(abs(grey - greys[at(j)]))] += count
                largest = max(largest, count)
                squares += count * count
                tabled = count < len(count_log_count) and count == int(count)
                logs += count_log_count[at(int(count))] if tabled else count * math.log2(count)
        rows[i] = first[grey] = row
        total += row
    for j in range(1, len(matrix)):
        second[greys[j]] = columns[j]
    mean_i, variance_i, _, _, entropy_i = _moments(first, total)
    mean_j, variance_j, _, _, entropy_j = _moments(second, total)
    sum_mean, tendency, shade, prominence, sum_entropy = _moments(sums, total)
    difference_mean, difference_variance, _, _, difference_entropy = _moments(differences, total)
    inverse = inverse_norm = moment = moment_norm = inverse_variance = 0.0
    for k in range(top):
        p = differences[k] / total
        inverse += p / (1 + k)
        inverse_norm += p / (1 + k / top)
        moment += p / (1 + k * k)
        moment_norm += p / (1 + k * k / (top * top))
        inverse_variance += p / (k * k) if k else 0.0
    entropy = math.log2(total) - logs / total if largest < total else 0.0
    information = entropy_i + entropy_j - entropy
    if information < 1e-14:  # rounding, which the square root below would make visible
        information = 0.0
    covariance = (tendency - variance_i - variance_j) / 2
    spread = math.sqrt(variance_i * variance_j)
    return (
        largest / total,
        mean_i,
        variance_i,
        entropy,
        difference_mean,
        difference_variance,
        difference_entropy,
        sum_mean,
        tendency,
        sum_entropy,
        squares / (total * total),
        difference_variance + difference_mean * difference_mean,
        difference_mean,
        inverse,
        inverse_norm,
        moment,
        moment_norm,
        inverse_variance,
        covariance / spread if spread > 0 else 1.0,
        covariance + mean_i * mean_j,
        tendency,
        shade,
        prominence,
        -information / max(entropy_i, entropy_j) if information > 0 else 0.0,
        math.sqrt(1 - math.exp(-2 * information)),
    )
