import numpy as np

from job import run_task


def fit_windows(job):
    rolling = job.import_peer("statsmodels.regression.rolling", "statsmodels")
    y, window = job.read_vector("y"), int(job.read_number("window"))
    X = np.ascontiguousarray(np.column_stack([np.ones(len(y)), job.read_matrix("X")]))
    fits = job.time_calls(lambda: rolling.RollingOLS(y, X, window=window).fit(params_only=True))
    return fits.params[window - 1 :]


run_task(parameters=fit_windows)
