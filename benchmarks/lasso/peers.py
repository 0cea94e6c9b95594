import numpy as np

from job import run_task


def read_centered_data(job):
    """`lasso_path` fits no intercept. The centering is not timed."""
    X, y = job.read_matrix("X"), job.read_vector("y")  # Column-major avoids a copy.
    X -= X.mean(axis=0)
    return X, y - y.mean()


def fit_path(job):
    models = job.import_peer("sklearn.linear_model", "scikit-learn")
    X, y = read_centered_data(job)
    lambdas = job.read_vector("lambdas")
    return job.time_calls(lambda: models.lasso_path(X, y, alphas=lambdas, copy_X=False))[1]


def fit_single_lambda(job):
    models = job.import_peer("sklearn.linear_model", "scikit-learn")
    X, y = read_centered_data(job)
    model = models.Lasso(job.read_number("lambdas"), fit_intercept=False, copy_X=False)
    return job.time_calls(lambda: model.fit(X, y)).coef_


def select_lambda(job):
    models = job.import_peer("sklearn.linear_model", "scikit-learn")
    folds = job.import_peer("sklearn.model_selection", "scikit-learn").PredefinedSplit(
        job.read_vector("folds")
    )
    model = models.LassoCV(alphas=job.read_vector("lambdas"), cv=folds)
    y = job.read_vector("y")
    for X in job.read_each_layout("X"):
        job.time_calls(lambda: model.fit(X, y))
    return np.append(model.intercept_, model.coef_)


run_task(path=fit_path, single=fit_single_lambda, select=select_lambda)
