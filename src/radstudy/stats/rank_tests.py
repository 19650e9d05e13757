"""Whether several groups of numbers differ, by their ranks."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats


def rank_tests(groups: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Kruskal-Wallis over all groups, then Dunn's test of each pair with Holm's correction."""
    ranks = stats.rankdata(np.concatenate(list(groups.values())))
    by_group = dict(
        zip(groups, np.split(ranks, np.cumsum([len(group) for group in groups.values()])[:-1]), strict=True)
    )
    variance = ranks.var(ddof=1) or np.inf  # which allows for ties
    spread = sum(len(own) * (own.mean() - ranks.mean()) ** 2 for own in by_group.values()) / variance
    pairs = list(combinations(by_group.items(), 2))
    z = np.array([(b.mean() - a.mean()) / np.sqrt(variance * (1 / len(a) + 1 / len(b))) for (_, a), (_, b) in pairs])
    p, order = 2 * stats.norm.sf(np.abs(z)), np.argsort(-np.abs(z))
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    rows = [("Dunn", f"{b} - {a}", *values) for ((a, _), (b, _)), *values in zip(pairs, z, p, strict=True)]
    overall = ("Kruskal-Wallis", "all", spread, stats.chi2.sf(spread, len(groups) - 1))
    return pd.DataFrame([overall, *rows], columns=["test", "methods", "statistic", "p"])
