"""Statistics of a region's intensities, under their IBSI names."""

import math

import numpy as np

from radstudy.features.compiled import summing_kernel

STATISTICS = (
    *("mean", "var", "skew", "kurt", "median", "min", "p10", "p90", "max"),
    *("iqr", "range", "mad", "rmad", "medad", "cov", "qcod"),
)
HISTOGRAM = ("mode", "entropy", "uniformity", "max_grad", "max_grad_g", "min_grad", "min_grad_g")
VOLUME_HISTOGRAM = ("v10", "v90", "i10", "i90", "diff_v10_v90", "diff_i10_i90", "auc")


def ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan


def statistics(values: np.ndarray) -> dict[str, float]:
    """`STATISTICS`. Kurtosis is the excess; it and skewness are 0 for a constant region."""
    ordered = np.sort(values).astype(float, copy=False)
    low, high = ordered.item(0), ordered.item(-1)
    p10, p25, median, p75, p90 = [_quantile(ordered, share) for share in (0.1, 0.25, 0.5, 0.75, 0.9)]
    mean, variance, third, fourth, from_mean = _moments(ordered, math.nan)
    middle = ordered[ordered.searchsorted(p10) : ordered.searchsorted(p90, "right")]
    return {
        "mean": mean,
        "var": variance,
        "skew": third / variance / math.sqrt(variance) if variance else 0.0,
        "kurt": fourth / variance / variance - 3 if variance else 0.0,
        "median": median,
        "min": low,
        "p10": p10,
        "p90": p90,
        "max": high,
        "iqr": p75 - p25,
        "range": high - low,
        "mad": from_mean,
        "rmad": _moments(middle, math.nan)[-1] if len(middle) else math.nan,
        "medad": _moments(ordered, median)[-1],
        "cov": ratio(math.sqrt(variance), mean),
        "qcod": ratio(p75 - p25, p75 + p25),
    }


def histogram_features(counts: np.ndarray) -> dict[str, float]:
    """`HISTOGRAM`, of the counts in bins 1, 2, ... Of several modes, the one nearest the mean is taken."""
    p = counts[counts > 0] / counts.sum()
    modes = np.flatnonzero(counts == counts.max())
    gradient = np.gradient(counts) if len(counts) > 1 else np.zeros(1)
    return {
        "mode": modes[np.abs(modes - counts @ np.arange(len(counts)) / counts.sum()).argmin()] + 1,
        "entropy": 0 - p @ np.log2(p),
        "uniformity": p @ p,
        "max_grad": gradient.max(),
        "max_grad_g": gradient.argmax() + 1,
        "min_grad": gradient.min(),
        "min_grad_g": gradient.argmin() + 1,
    }


def volume_histogram_features(counts: np.ndarray, first: float, step: float) -> dict[str, float]:
    """`VOLUME_HISTOGRAM`, of the counts at intensities `first`, `first + step`, ..."""
    volume = np.cumsum(counts[::-1])[::-1] / counts.sum()
    v10, v90 = (volume[-(-tenths * (len(counts) - 1) // 10)] for tenths in (1, 9))
    i10, i90 = (first + step * np.count_nonzero(volume > share) for share in (0.1, 0.9))
    area = np.trapezoid(volume) / (len(counts) - 1) if len(counts) > 1 else 0.0
    return dict(zip(VOLUME_HISTOGRAM, (v10, v90, i10, i90, v10 - v90, i10 - i90, area), strict=True))


def _quantile(ordered: np.ndarray, share: float) -> float:
    position = share * (len(ordered) - 1)
    below, above = ordered.item(math.floor(position)), ordered.item(math.ceil(position))
    return below + (above - below) * (position % 1)


@summing_kernel
def _moments(ordered: np.ndarray, centre: float) -> tuple[float, float, float, float, float]:
    """The centre, which if NaN is the mean; the second to fourth moments about it; and the mean distance from it."""
    count = len(ordered)
    if math.isnan(centre):
        total = 0.0
        for k in range(count):
            total += ordered[k]
        centre = total / count if ordered[0] < ordered[count - 1] else ordered[0]
    second = third = fourth = distance = 0.0
    for k in range(count):
        away = ordered[k] - centre
        square = away * away
        second += square
        third += square * away
        fourth += square * square
        distance += abs(away)
    return centre, second / count, third / count, fourth / count, distance / count
