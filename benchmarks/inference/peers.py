import numpy as np

from job import run_task


def compute_hc3_errors(job):
    models = job.import_peer("statsmodels.api", "statsmodels")
    y = job.read_vector("y")
    for X in job.read_each_layout("X"):
        design_matrix = np.insert(X, 0, 1, axis=1)
        standard_errors = job.time_calls(lambda: models.OLS(y, design_matrix).fit(cov_type="HC3").bse)
    return standard_errors


run_task(hc3=compute_hc3_errors)
