"""The four classification recipes as a careful user would write them with scikit-learn, SciPy and InterpretML.

Each function takes training features, labels and patients, and test features, and returns the test risks.
"""

import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier
from scipy import special, stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, chi2
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC


def folds(y, patients, count):
    if len(set(patients)) == len(y):
        return list(StratifiedKFold(count, shuffle=True, random_state=0).split(y, y))
    return list(StratifiedGroupKFold(count, shuffle=True, random_state=0).split(y, y, patients))


def auc_interval(y, risk, patients, count):
    rng, rows = np.random.default_rng(0), [np.flatnonzero(patients == patient) for patient in np.unique(patients)]
    draws = (np.concatenate([rows[i] for i in rng.integers(len(rows), size=len(rows))]) for _ in range(count))
    return np.quantile([roc_auc_score(y[drawn], risk[drawn]) for drawn in draws], [0.025, 0.975])


def standardised(x, test):
    steps = make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), FunctionTransformer(lambda z: z.clip(-5, 5))
    )
    return steps.fit_transform(x), steps.transform(test)


def uncorrelated(x, threshold):
    alike, kept = np.abs(np.atleast_2d(np.corrcoef(x, rowvar=False))) > threshold, []
    for j in np.flatnonzero(np.ptp(x, axis=0)):
        if not alike[j, kept].any():
            kept.append(j)
    return kept


def lasso(z, y, alpha):
    """liblinear is scikit-learn's fastest solver for this on a few hundred rows."""
    model = LogisticRegression(C=1 / (alpha * len(y)), l1_ratio=1, solver="liblinear", intercept_scaling=10)
    return model.set_params(random_state=0).fit(z, y).coef_[0]


def strongest(z, y):
    return np.abs((y - y.mean()) @ z).max() / len(y)


def nomogram(x, y, patients, test):
    z, test = standardised(x, test)
    alphas = strongest(z, y) * np.geomspace(1, 0.03, 30)
    left_out, scores = np.zeros((len(alphas), len(y))), np.zeros(len(alphas))
    for train, held in folds(y, patients, 10):
        screened = z[:, stats.ttest_ind(z[train][y[train] == 0], z[train][y[train] == 1]).pvalue < 0.05]
        for number, alpha in enumerate(alphas):
            score = screened @ lasso(screened[train], y[train], alpha)
            left_out[number, held] = (score[held] - score[train].mean()) / (score[train].std() or 1)
            scores[number] += roc_auc_score(y[held], score[held])
    kept = stats.ttest_ind(z[y == 0], z[y == 1]).pvalue < 0.05
    weights = lasso(z[:, kept], y, alphas[scores.argmax()])
    radscore = test[:, kept] @ weights / ((z[:, kept] @ weights).std() or 1)
    return LogisticRegression(C=100).fit(left_out[scores.argmax(), :, None], y).predict_proba(radscore[:, None])[:, 1]


def serfe(x, y, patients, test):
    z, test = standardised(x, test)
    entropy = stats.entropy([np.histogram(column, 16)[0] for column in z.T], axis=1) / np.log(16)
    kept = np.flatnonzero(entropy >= 0.5)
    kept = kept[uncorrelated(z[:, kept], 0.85)]
    unit = MinMaxScaler(clip=True).fit(z[:, kept])
    z, test = unit.transform(z[:, kept]), unit.transform(test[:, kept])
    boxes = [[len(np.unique(np.minimum(column * 2**k, 2**k - 1).astype(int))) for column in z.T] for k in range(6)]
    dimension = np.polyfit(np.arange(6), np.log2(boxes), 1)[0]
    z, test = (part * entropy[kept] / entropy[kept].max() + 0.5 * dimension for part in (z, test))
    z, test = (part * special.expit(4 * (part - z.mean())) for part in (z, test))
    machine, inner = SVC(gamma=1 / z.var(axis=0).sum(), class_weight="balanced"), folds(y, patients, 5)
    search = GridSearchCV(machine, {"C": [0.3, 1, 3, 10]}, scoring="roc_auc", cv=inner, refit=False).fit(z, y)
    model = CalibratedClassifierCV(machine.set_params(**search.best_params_), cv=inner, ensemble=False)
    return model.fit(z, y).predict_proba(test)[:, 1]


def voting(x, y, patients, test):
    imputer = SimpleImputer(strategy="median").fit(x)
    x, test = imputer.transform(x), imputer.transform(test)
    kept = uncorrelated(x, 0.9)
    unit = MinMaxScaler(clip=True).fit(x[:, kept])
    x, test = unit.transform(x[:, kept]), unit.transform(test[:, kept])
    left, z = np.arange(x.shape[1]), StandardScaler().fit_transform(x)
    while len(left) > 100:
        sizes = np.abs(LogisticRegression().fit(x[:, left], y).coef_[0])
        left = left[np.argsort(-sizes)[: max(100, len(left) * 9 // 10)]]
    for alpha in strongest(z, y) * 0.9 ** np.arange(1, 44):
        if np.count_nonzero(weights := lasso(z, y, alpha)) >= 15:
            break
    forest = RandomForestClassifier(100, random_state=0).fit(x, y)
    ballots = [np.argsort(-score)[:15] for score in (chi2(x, y)[0], np.abs(weights), forest.feature_importances_)]
    ballots.append(left[RFE(LogisticRegression(), n_features_to_select=15).fit(x[:, left], y).support_])
    votes = np.bincount(np.concatenate(ballots), minlength=x.shape[1])
    kept = votes >= min(3, votes.max())
    model = RandomForestClassifier(200, min_samples_leaf=3, random_state=0)
    return model.fit(x[:, kept], y).predict_proba(test[:, kept])[:, 1]


def cut_z(column, y, patients, cuts):
    """The patient-level z at each cut, and the correlation of neighbouring ones."""
    above = column[:, None] > cuts
    terms = np.zeros((patients.max() + 1, len(cuts)))
    np.add.at(terms, patients, (above - above.mean(axis=0)) * (y - y.mean())[:, None])
    unit = terms / np.maximum(np.linalg.norm(terms, axis=0), 1e-12)
    return unit.sum(axis=0), np.abs((unit[:, 1:] * unit[:, :-1]).sum(axis=0)).clip(max=1)


def remaining_survival(x, y, patients, test, umap):
    """`umap` fits that library. A patient's rows are in order of date."""
    imputer = SimpleImputer(strategy="median").fit(x)
    x, test, patients = imputer.transform(x), imputer.transform(test), np.unique(patients, return_inverse=True)[1]
    parts, kept = [train for train, _ in folds(y, patients, 5)], []
    second = np.flatnonzero(np.arange(len(y)) - np.searchsorted(patients, patients) == 1)
    for j, column in enumerate(x.T):
        cuts = np.quantile(column, np.arange(2, 19) / 20, method="inverted_cdf")
        z, likeness = cut_z(column, y, patients, cuts)
        best = np.abs(z).argmax()
        crossings = 4 * special.owens_t(z[best], np.sqrt((1 - likeness) / (1 + likeness))).sum()
        if 2 * stats.norm.sf(abs(z[best])) + crossings < 0.05:
            inside = [
                cut_z(column[r], y[r], patients[r], cuts[[best]])[0][0] * np.sign(z[best]) for r in [*parts, second]
            ]
            if min(inside[:-1]) > 1.96 and inside[-1] > 0:
                kept.append(j)
    kept = np.array(kept)[uncorrelated(x[:, kept], 0.8)]
    z, test = umap(*standardised(x[:, kept], test[:, kept]), patients)
    scaler, bags = StandardScaler().fit(z), np.full((len(y), len(parts)), -1, np.int8)
    for number, train in enumerate(parts):
        bags[train, number] = 1
    settings = {"max_bins": 32, "max_interaction_bins": 32, "interactions": 1, "outer_bags": 5, "learning_rate": 0.03}
    machine = ExplainableBoostingClassifier(feature_types=["continuous"] * z.shape[1], n_jobs=1, **settings)
    return machine.fit(scaler.transform(z), y, bags=bags).predict_proba(scaler.transform(test))[:, 1]
