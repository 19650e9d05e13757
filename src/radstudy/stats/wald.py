"""A regression's coefficients as ratios, with Wald intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri


def covariance(information: np.ndarray, scores: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """`scores` has each row's part of the gradient. If patients repeat, this is the sandwich estimate over them."""
    inverse = np.linalg.pinv(information, hermitian=True)
    if groups is None or not 1 < len(set(groups)) < len(groups):
        return inverse
    shifts = pd.DataFrame(scores).groupby(groups).sum().to_numpy() @ inverse
    return shifts.T @ shifts * len(shifts) / (len(shifts) - 1)


def ratio_table(names: Sequence[str], beta: np.ndarray, variance: np.ndarray) -> pd.DataFrame:
    with np.errstate(all="ignore"):  # a level with one outcome only has an unbounded ratio
        error = np.sqrt(variance)
        ratio, low, high = (np.exp(beta + z * error) for z in ndtri([0.5, 0.025, 0.975]))
        p = 2 * ndtr(-np.abs(beta / error))
    return pd.DataFrame({"predictor": names, "ratio": ratio, "low": low, "high": high, "p": p})
