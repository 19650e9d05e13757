"""Uni- and multivariable hazard ratios of the final model's predictors."""

from radstudy.data.outcome import is_survival
from radstudy.stats.cox import hazard_ratios
from radstudy.study.outputs import Outputs, View
from radstudy.study.outputs._ratios import ratio_outputs


def make(view: View) -> Outputs:
    return ratio_outputs("hazard", hazard_ratios, view) if is_survival(view.cohort.y) else {}
