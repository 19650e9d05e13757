import numpy as np
import pandas as pd
import pytest
from cohorts import survival_arrays
from lifelines import CoxPHFitter
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

from radstudy.data.splits import Splitter
from radstudy.models.cox import CoxModel
from radstudy.models.cox_lasso import CoxLasso
from radstudy.models.ridge_cox import RidgeCox
from radstudy.stats.concordance import concordance
from radstudy.stats.cox import CoxData, hazard_ratios

CONVERGED = {"precision": 1e-12, "r_precision": 0}  # by default lifelines stops at about five digits


def as_frame(x, y):
    return pd.DataFrame(x).add_prefix("f").assign(time=y["time"], event=y["event"])


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("coarseness", [1, 100])
@pytest.mark.parametrize("seed", range(3))
def test_coefficients_agree_with_scikit_survival(ties, coarseness, seed):
    x, y = survival_arrays(seed=seed, coarseness=coarseness)
    theirs = CoxPHSurvivalAnalysis(ties=ties, tol=1e-14).fit(x, y)
    np.testing.assert_allclose(CoxModel(ties, ridge=0).fit(x, y).coef_, theirs.coef_, rtol=1e-8)


def test_coefficients_on_real_patients_agree_with_both_libraries(shared):
    table = pd.read_csv(shared("upenn-gbm/upenn.csv"))
    x = table.filter(regex="^age$|FLAIR_ED_Intensity_(Mean|Kurtosis|Skewness)$").fillna(0)
    y = np.rec.fromarrays([table["dead"] == 1, table["os_days"]], names="event,time")
    ours = CoxModel(ridge=0).fit(x.to_numpy(), y).coef_
    np.testing.assert_allclose(ours, CoxPHSurvivalAnalysis(ties="efron", tol=1e-14).fit(x, y).coef_, rtol=1e-7)
    lifelines = CoxPHFitter().fit(as_frame(x.to_numpy(), y), "time", "event", fit_options=CONVERGED)
    np.testing.assert_allclose(ours, lifelines.params_, rtol=1e-5)


def test_hazard_ratios_agree_with_lifelines_under_ties():
    x, y = survival_arrays(coarseness=60)
    theirs = CoxPHFitter().fit(as_frame(x, y), "time", "event", fit_options=CONVERGED).summary
    ours = hazard_ratios(x, y, list(theirs.index))
    expected = theirs[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]]
    np.testing.assert_allclose(ours[["ratio", "low", "high", "p"]], expected, rtol=1e-4)


def test_copies_of_a_scan_do_not_narrow_a_hazard_ratio():
    x, y = survival_arrays(200, 2)
    copies = np.repeat(np.arange(200), 4)
    once, repeated = hazard_ratios(x, y, ["a", "b"]), hazard_ratios(x[copies], y[copies], ["a", "b"], copies)
    np.testing.assert_allclose(np.log(repeated.high / repeated.low), np.log(once.high / once.low), rtol=0.2)


def test_score_residuals_sum_to_the_gradient_under_ties():
    data, beta = CoxData(*survival_arrays(90, 2, coarseness=100), "efron"), np.array([0.3, -0.2])
    np.testing.assert_allclose(data.scores(beta).sum(axis=0), -90 * data.loss_and_gradient(beta)[1])


def test_intervals_over_patients_agree_with_lifelines():
    (x, y), patients = survival_arrays(90, 2), np.arange(90) // 3
    y["time"] += np.arange(90) / 100
    frame = as_frame(x, y).assign(patient=patients)
    theirs = CoxPHFitter().fit(frame, "time", "event", cluster_col="patient", fit_options=CONVERGED).standard_errors_
    ours = hazard_ratios(x, y, ["a", "b"], patients)
    np.testing.assert_allclose(np.log(ours.high / ours.ratio), 1.959964 * theirs * (30 / 29) ** 0.5, rtol=1e-4)


def test_survival_curves_agree_with_scikit_survival():
    x, y = survival_arrays(coarseness=30)
    times = np.array([1.0, 4.5, 20.0])
    theirs = [curve(times) for curve in CoxPHSurvivalAnalysis(tol=1e-14).fit(x, y).predict_survival_function(x[:5])]
    np.testing.assert_allclose(CoxModel("breslow", 0).fit(x, y).predict_survival(x[:5], times), theirs, rtol=1e-7)


@pytest.mark.parametrize(("features", "alpha", "l1_ratio"), [(8, 0.05, 1.0), (8, 0.05, 0.4), (300, 0.12, 1.0)])
def test_lasso_agrees_with_coxnet(features, alpha, l1_ratio):
    x, y = survival_arrays(features=features, coarseness=20)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    theirs = CoxnetSurvivalAnalysis(alphas=[alpha], l1_ratio=l1_ratio, tol=1e-14).fit(x, y).coef_[:, 0]
    ours = CoxLasso(alpha, l1_ratio).fit(x, y).coef_
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    np.testing.assert_array_equal(ours == 0, theirs == 0)


@pytest.mark.parametrize("features", [10, 150])
def test_ridge_agrees_with_scikit_survival_and_spares_clinical_columns(features):
    x, y = survival_arrays(80, features)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    alphas = np.append(np.full(features - 2, 0.5), [1e-4, 1e-4]) * len(x)
    theirs = CoxPHSurvivalAnalysis(alpha=alphas, tol=1e-14).fit(x, y).coef_
    np.testing.assert_allclose(RidgeCox(0.5).fit(x, y, n_clinical=2).coef_, theirs, atol=1e-6)


def test_resampled_concordance_is_that_of_separate_fits():
    x, y = survival_arrays(coarseness=20)
    counts = Splitter(y).bootstrap_counts(5).astype(int)
    subsets = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 1], [1, 1, 1, 1, 1]], bool)
    expected = np.zeros(3)
    for drawn in counts.T:
        train, test = np.repeat(np.arange(len(y)), drawn), drawn == 0
        for number, subset in enumerate(subsets):
            model = CoxPHSurvivalAnalysis().fit(x[train][:, subset], y[train])
            expected[number] += concordance(y[test], model.predict(x[test][:, subset])) / 5
    np.testing.assert_allclose(CoxData(x, y).resampled_concordance(counts, subsets, 0.0, 0.0), expected, atol=1e-9)


@pytest.mark.parametrize("model", [CoxModel(), CoxLasso(bootstraps=10), RidgeCox()])
def test_constant_repeated_and_separating_columns_give_finite_risks(model):
    x, y = survival_arrays()
    x = np.column_stack([x, np.full(len(x), 0.1), x[:, 0], ~y["event"], x[:, 1] * 1e12])
    risk = model.fit(x, y, n_clinical=2).predict(x)
    assert np.isfinite(risk).all()
    assert concordance(y, risk) > 0.7
