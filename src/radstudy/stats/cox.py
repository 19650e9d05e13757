"""The Cox model: fits, penalised paths, hazard ratios and the baseline hazard."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from radstudy.data.errors import one_of
from radstudy.data.outcome import time_and_event
from radstudy.stats import cox_kernels
from radstudy.stats.concordance import latest_first

Penalty = float | np.ndarray


class CoxData:
    """Rows sorted once for the kernels. Penalties are on glmnet's scale: against the mean log likelihood."""

    def __init__(self, x: np.ndarray, y: np.ndarray, ties: str = "breslow") -> None:
        one_of("ties", ties, ["breslow", "efron"])
        time, event = time_and_event(y)
        self.order = latest_first(time, event)
        self.time, self.event = time[self.order], event[self.order]
        self.columns = np.array(np.asarray(x)[self.order].T, float, order="C")
        self.columns -= self.columns.mean(axis=1, keepdims=True)
        self.sets = cox_kernels.risk_sets(self.time, self.event, ties == "efron")
        self.width, self.rows = self.columns.shape

    def fit(self, l1: Penalty = 0.0, l2: Penalty = 0.0) -> np.ndarray:
        """Coefficients, to full precision. For up to a few dozen columns."""
        beta = np.zeros(self.width)
        cox_kernels.newton(self.columns, self.sets, self._summed(l1), self._summed(l2), beta, 1e-9)
        return beta

    def loss_and_gradient(self, beta: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean negative log likelihood, and its gradient."""
        value, _, expected, _ = cox_kernels.likelihood(beta @ self.columns, self.sets)
        return -value / self.rows, self.columns @ (expected - self.event) / self.rows

    def information(self, beta: np.ndarray) -> np.ndarray:
        _, hazard, expected, inverse = cox_kernels.likelihood(beta @ self.columns, self.sets)
        return cox_kernels.derivatives(self.columns, self.sets, hazard, expected, inverse)[1]

    def path(self, penalties: Sequence[tuple[Penalty, Penalty]], tolerance: float = 1e-7) -> Iterator[np.ndarray]:
        """Coefficients at each (L1, L2) penalty, for any number of columns: only those that can move are fitted."""
        beta = np.zeros(self.width)
        pull = np.abs(self.loss_and_gradient(beta)[1])
        for penalty in penalties:
            l1, l2 = self._summed(penalty[0]), self._summed(penalty[1])
            working, fitted = (beta != 0) | (l1 == 0), False
            while True:
                excess = np.where(working, 0, pull * self.rows - l1)
                entering = np.flatnonzero(excess > 0)
                if fitted and not len(entering):
                    break
                working[entering[np.argsort(-excess[entering], kind="stable")[:16]]] = True
                part = beta[working]
                cox_kernels.newton(self.columns[working], self.sets, l1[working], l2[working], part, tolerance)
                beta[working], fitted = part, True
                pull = np.abs(self.loss_and_gradient(beta)[1])
            yield beta.copy()

    def resampled_concordance(self, counts: np.ndarray, subsets: np.ndarray, l1: Penalty, l2: Penalty) -> np.ndarray:
        """Each candidate's mean concordance on the rows that each column of `counts` leaves out."""
        summed = [np.broadcast_to(penalty, subsets.shape) * float(self.rows) for penalty in (l1, l2)]
        return cox_kernels.resampled_concordance(
            self.columns,
            self.time,
            self.event,
            np.ascontiguousarray(counts[self.order].T, np.int64),
            np.ascontiguousarray(subsets),
            *map(np.ascontiguousarray, summed),
        )

    def _summed(self, penalty: Penalty) -> np.ndarray:
        return np.full(self.width, float(self.rows)) * penalty


def baseline_hazard(y: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The event times, and Breslow's cumulative hazard at each for a risk of zero."""
    time, event = time_and_event(y)
    times, position = np.unique(time, return_inverse=True)
    at_risk = np.bincount(position, np.exp(risk))[::-1].cumsum()[::-1]
    events = np.bincount(position, event)
    return times[events > 0], (events / at_risk).cumsum()[events > 0]


def martingale_residuals(y: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """Each row's event less its cumulative hazard, which is the likelihood's gradient in `risk`."""
    (time, event), (times, hazard) = time_and_event(y), baseline_hazard(y, risk)
    return event - np.exp(risk) * np.append(0, hazard)[np.searchsorted(times, time, side="right")]


def hazard_ratios(x: np.ndarray, y: np.ndarray, names: Sequence[str], groups: np.ndarray | None = None) -> pd.DataFrame:
    """One joint Cox model (Efron's ties): each column's hazard ratio, with its Wald 95% interval and p-value.

    If `groups` repeats a patient, the variance is the jackknife's over patients, since their rows are not independent.
    """
    data = CoxData(x, y, "efron")
    beta = data.fit()
    covariance = np.linalg.pinv(data.information(beta), hermitian=True)
    if groups is not None and len(patients := np.unique(groups)) < len(groups):
        without = (CoxData(x[groups != patient], y[groups != patient], "efron") for patient in patients)
        shifts = np.array([rest.loss_and_gradient(beta)[1] * rest.rows for rest in without]) @ covariance
        covariance = shifts.T @ shifts
    with np.errstate(all="ignore"):  # a level with no events has an unbounded ratio
        error = np.sqrt(np.diag(covariance))
        low, high, p = np.exp(beta - 1.959964 * error), np.exp(beta + 1.959964 * error), 2 * ndtr(-np.abs(beta / error))
    return pd.DataFrame({"predictor": names, "ratio": np.exp(beta), "low": low, "high": high, "p": p})
