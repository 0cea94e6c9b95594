import numpy as np

from job import run_task


def fit_five_epochs(job):
    linear_model = job.import_peer("sklearn.linear_model", "scikit-learn")
    X, y = job.read_matrix("X", "C"), job.read_vector("y")
    # Its default rate of 0.01 diverges on these columns once there are many more than 20.
    learning_rate = 0.01 * min(1, 20 / X.shape[1])
    model = linear_model.SGDRegressor(penalty=None, max_iter=5, tol=None, random_state=0, eta0=learning_rate)
    job.time_calls(lambda: model.fit(X, y))
    return np.append(model.intercept_, model.coef_)


run_task(five_epochs=fit_five_epochs)
