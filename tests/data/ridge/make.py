"""Writes scikit-learn.csv: lambda, leave-one-out error, intercept and coefficients on raw Boston."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

HERE = Path(__file__).parent
table = np.loadtxt(HERE / "../../../data/boston.csv", delimiter=",", skiprows=1)
X, y = table[:, :-1], table[:, -1]

rows = []
for alpha in (0.01, 0.2, 3, 50, 1e3, 1e6):
    model = Ridge(alpha, solver="svd")
    error = np.mean((y - cross_val_predict(model, X, y, cv=LeaveOneOut())) ** 2)
    model.fit(X, y)
    rows.append([alpha, error, model.intercept_, *model.coef_])
np.savetxt(HERE / "scikit-learn.csv", rows, fmt="%.17g", delimiter=",")
