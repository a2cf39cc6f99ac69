"""The peers' side of the training benchmark."""

import sys
import warnings

import fastcluster
import numpy as np
from hmmlearn.hmm import CategoricalHMM
from sklearn import cluster, ensemble, mixture, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OrdinalEncoder, StandardScaler

from benchmarks.peers.pipelines import encoded, logistic_regression
from benchmarks.shared import data
from benchmarks.shared.fitting import Work, answer


def classifier(model: object, rows: int | None = None, numeric: bool = False) -> Work:
    frames = data.adult()[:rows], data.adult("adult.test")
    train, test = data.as_numbers(*frames) if numeric else frames
    x, y, answers = train[data.COLUMNS[:-1]], train.income.eq(">50K"), test.income.eq(">50K")
    return lambda: model.fit(x, y), lambda fitted: fitted.score(test[x.columns], answers)


class MixedBayes:
    def fit(self, x, y) -> "MixedBayes":
        self.bells = naive_bayes.GaussianNB(var_smoothing=0).fit(x[data.NUMBERS], y)
        counting = (
            OrdinalEncoder(encoded_missing_value=41),
            naive_bayes.CategoricalNB(fit_prior=False),
        )
        self.tables = make_pipeline(*counting).fit(x[data.CATEGORIES], y)
        return self

    def score(self, x, y) -> float:
        logs = self.bells.predict_joint_log_proba(x[data.NUMBERS])
        return np.mean((logs + self.tables.predict_log_proba(x[data.CATEGORIES])).argmax(1) == y)


def knn() -> Work:
    fit, score = classifier(encoded(neighbors.KNeighborsClassifier(), MinMaxScaler()))
    model = fit()
    return lambda: score(model), float


def kmeans() -> Work:
    x = data.blobs(200_000, 16, 40)
    model = cluster.KMeans(16, init=x[:16], max_iter=30, tol=0)
    return lambda: model.fit(x), lambda fitted: fitted.inertia_


def gaussian_mixture() -> Work:
    x = data.blobs(100_000, 8, 8)
    start = {"means_init": x[:8], "weights_init": [1 / 8] * 8, "precisions_init": [np.eye(8)] * 8}
    model = mixture.GaussianMixture(8, max_iter=20, tol=0, reg_covar=0, **start)
    return lambda: model.fit(x), lambda fitted: fitted.score(x) * len(x)


def linkage(method: str) -> Work:
    x = data.blobs(10_000, 8, 8)
    merge = fastcluster.linkage_vector if method == "ward" else fastcluster.linkage
    return lambda: merge(x, method), lambda merges: merges[:, 2].sum()


def baum_welch() -> Work:
    seen, transitions, emissions = data.symbols()

    def fit() -> CategoricalHMM:
        model = CategoricalHMM(8, n_iter=10, tol=0, init_params="", implementation="scaling")
        model.startprob_, model.transmat_, model.emissionprob_ = [1 / 8] * 8, transitions, emissions
        return model.fit(seen[:, None])

    return fit, lambda fitted: fitted.score(seen[:, None])


def leave_one_out() -> Work:
    [frame], model = data.as_numbers(data.adult()[:2000]), naive_bayes.GaussianNB(var_smoothing=0)
    x, y = frame[data.COLUMNS[:-1]].to_numpy(), frame.income.eq(">50K").to_numpy()
    return lambda: cross_val_score(model, x, y, cv=LeaveOneOut()), np.mean


def selection() -> Work:
    model = naive_bayes.GaussianNB(var_smoothing=0)
    chooser = SequentialFeatureSelector(model, n_features_to_select=7)
    return classifier(make_pipeline(chooser, model), numeric=True)


def entropy_tree() -> Work:
    return classifier(encoded(tree.DecisionTreeClassifier(criterion="entropy"), "passthrough"))


WORK = {
    "adaboost": lambda: classifier(
        encoded(ensemble.AdaBoostClassifier(n_estimators=100), "passthrough")
    ),
    "c45": entropy_tree,
    "id3": entropy_tree,
    "naive_bayes": lambda: classifier(MixedBayes()),
    "logistic": lambda: classifier(logistic_regression()),
    "knn": knn,
    "svm": lambda: classifier(encoded(svm.SVC(gamma=0.1), StandardScaler()), 10_000),
    "network": lambda: classifier(
        encoded(neural_network.MLPClassifier(max_iter=10), StandardScaler())
    ),
    "kmeans": kmeans,
    "gaussian_mixture": gaussian_mixture,
    "average": lambda: linkage("average"),
    "ward": lambda: linkage("ward"),
    "baum_welch": baum_welch,
    "selection": selection,
    "leave_one_out": leave_one_out,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    answer(WORK[sys.argv[1]]())
