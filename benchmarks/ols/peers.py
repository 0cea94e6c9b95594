import warnings

import numpy as np

from job import run_task

warnings.filterwarnings("ignore", message=".*ill-conditioned")  # The reported difference measures it.


def make_cholesky_model(job):
    return job.import_peer("sklearn.linear_model", "scikit-learn").Ridge(1e-9, solver="cholesky")


def make_onedal_model(job):
    return job.import_peer("sklearnex.linear_model", "scikit-learn-intelex").LinearRegression()


def time_fit(job, model):
    y = job.read_vector("y")
    for X in job.read_each_layout("X"):
        job.time_calls(lambda: model.fit(X, y))
    return np.append(model.intercept_, model.coef_)


def time_predict(job, model):
    for X in job.read_each_layout("X"):
        model.fit(X, job.read_vector("y"))
        predictions = job.time_calls(lambda: model.predict(X))
    return predictions


def fit_cholesky(job):
    return time_fit(job, make_cholesky_model(job))


def fit_onedal(job):
    return time_fit(job, make_onedal_model(job))


def predict_scikit(job):
    return time_predict(job, make_cholesky_model(job))


def predict_onedal(job):
    return time_predict(job, make_onedal_model(job))


def fit_numpy_polynomial(job):
    x, y, degree = job.read_vector("X"), job.read_vector("y"), int(job.read_number("degree"))
    return job.time_calls(lambda: np.polynomial.polynomial.polyfit(x, y, degree))


run_task(
    cholesky_fit=fit_cholesky,
    onedal_fit=fit_onedal,
    scikit_predict=predict_scikit,
    onedal_predict=predict_onedal,
    numpy_polynomial=fit_numpy_polynomial,
)
