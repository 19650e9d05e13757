"""Uni- and multivariable odds ratios of the final model's predictors."""

from radstudy.data.outcome import is_survival
from radstudy.stats.logistic import odds_ratios
from radstudy.study.outputs import Outputs, View
from radstudy.study.outputs._ratios import ratio_outputs


def make(view: View) -> Outputs:
    return ratio_outputs("odds", odds_ratios, view) if not is_survival(view.cohort.y) else {}
