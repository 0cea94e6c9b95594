"""Writes scikit-learn.csv: elastic nets on the raw Boston columns. Run it from this directory."""

import itertools

import numpy as np
from sklearn.linear_model import ElasticNet

data = np.loadtxt("../../../data/boston.csv", delimiter=",", skiprows=1)
X, y = data[:, :-1], data[:, -1]
weights = 1 + np.arange(len(y)) % 3
rows = []
for case in itertools.product([1, 0.02], [1, 0.4], [0, 1], [1, 0]):
    alpha, l1_ratio, positive, fit_intercept = case
    model = ElasticNet(alpha, l1_ratio=l1_ratio, positive=bool(positive),
                       fit_intercept=bool(fit_intercept), tol=1e-14, max_iter=1_000_000)
    model.fit(X, y, weights)
    rows.append([*case, model.intercept_, *model.coef_])
np.savetxt("scikit-learn.csv", rows, "%.15g", ",", comments="",
           header="lambda,l1_ratio,positive,fit_intercept,intercept,coefficients...")
