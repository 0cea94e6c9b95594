import numpy as np

from job import run_task


def fit_huber(job):
    model = job.import_peer("sklearn.linear_model", "scikit-learn").HuberRegressor(epsilon=1.345, alpha=0)
    y = job.read_vector("y")
    for X in job.read_each_layout("X"):
        job.time_calls(lambda: model.fit(X, y))
    return np.append(model.intercept_, model.coef_)


run_task(huber=fit_huber)
