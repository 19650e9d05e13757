"""Gradient-boosted trees under the Cox likelihood."""

from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from radstudy.models.cox import LinearCox
from radstudy.models.trees import MAX_FEATURES, Grower, leaf_values, packed
from radstudy.stats.cox import baseline_hazard, martingale_residuals


class BoostedSurvival(BaseEstimator):
    """Each tree fits the events less those expected so far. The risk is a log hazard, zero on average in training."""

    _parameter_constraints: ClassVar = {
        "trees": [Interval(Integral, 1, 100_000, closed="both")],
        "learning_rate": [Interval(Real, 0, 1, closed="right")],
        "depth": [Interval(Integral, 1, None, closed="left")],
        "leaf_size": [Interval(Integral, 1, None, closed="left")],
        "max_features": MAX_FEATURES,
    }

    def __init__(
        self,
        trees: int = 100,
        learning_rate: float = 0.1,
        depth: int = 2,
        leaf_size: int = 10,
        max_features: str | float = "sqrt",
        random_state: int | None = None,
    ) -> None:
        self.trees = trees
        self.learning_rate = learning_rate
        self.depth = depth
        self.leaf_size = leaf_size
        self.max_features = max_features
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X = validate_data(self, X, dtype=float, order="C")
        grower = Grower(X, self.max_features, self.random_state)
        trees, risk = [], np.zeros(len(X))
        for _ in range(self.trees):
            trees.append(grower.grow(martingale_residuals(y, risk), np.ones(len(X)), self.leaf_size, self.depth)[0])
            risk += self.learning_rate * leaf_values(packed(trees[-1:]), X)[:, 0]
        self.trees_, self.mean_ = packed(trees), float(risk.mean())
        self.times_, self.hazard_ = baseline_hazard(y, self.predict(X))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self, "trees_")
        total = leaf_values(self.trees_, validate_data(self, X, dtype=float, reset=False)).sum(axis=1)
        return self.learning_rate * total - self.mean_

    predict_survival = LinearCox.predict_survival  # proportional hazards, whatever gives the risk
    score = LinearCox.score
