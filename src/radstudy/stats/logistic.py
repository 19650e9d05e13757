"""Logistic regression: ridge fits, elastic-net paths and odds ratios."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from radstudy.stats import logistic_kernels
from radstudy.stats.wald import ratio_table, variances


class LogisticData:
    """Rows laid out for the kernels. Coefficients start with the intercept, which is never penalised.

    Penalties are on glmnet's scale: against the mean log likelihood.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.columns = np.ones((x.shape[1] + 1, len(x)))
        self.columns[1:] = x.T
        self.y = np.array(y, float)
        self.weights = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()

    def ridge(self, l2: float | np.ndarray, start: np.ndarray | None = None, tolerance: float = 1e-9) -> np.ndarray:
        beta, penalties = np.zeros((2, len(self.columns)))
        beta[:], penalties[1:] = 0 if start is None else start, l2
        logistic_kernels.ridge(self.columns, self.y, self.weights, penalties, beta, tolerance)
        return beta

    def path(self, penalties: Sequence[tuple[float, float]], tolerance: float = 1e-7) -> Iterator[np.ndarray]:
        """Coefficients at each (L1, L2) penalty, from the strongest down. Rows count equally."""
        beta, rate = np.zeros(len(self.columns)), np.clip(self.y.mean(), 1e-9, 1 - 1e-9)
        beta[0] = np.log(rate / (1 - rate))
        for l1, l2 in penalties:
            logistic_kernels.elastic_net(self.columns, self.y, float(l1), float(l2), beta, tolerance)
            yield beta.copy()


def odds_ratios(x: np.ndarray, y: np.ndarray, names: Sequence[str], groups: np.ndarray | None = None) -> pd.DataFrame:
    """One joint model: each column's odds ratio, with its Wald 95% interval and p-value.

    If `groups` repeats a patient, the variance is the sandwich estimate over patients.
    """
    data = LogisticData(x - x.mean(axis=0), y)
    beta = data.ridge(1e-12)
    fitted = expit(beta @ data.columns)
    information, scores = (data.columns * fitted * (1 - fitted)) @ data.columns.T, (data.columns * (y - fitted)).T
    return ratio_table(names, beta[1:], variances(data.columns, information, scores, groups)[1:])
