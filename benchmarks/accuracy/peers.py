import numpy as np

from job import run_task


def fit_statsmodels(job):
    X = job.read_matrix("X")
    X = np.insert(X, 0, 1, axis=1) if job.read_number("intercept") else X
    fit = job.import_peer("statsmodels.api", "statsmodels").OLS(job.read_vector("y"), X).fit()
    return [*fit.params, *fit.bse, np.sqrt(fit.scale), fit.rsquared]


def compute_estimates(job, models):
    has_intercept = bool(job.read_number("intercept"))
    fit = models.LinearRegression(fit_intercept=has_intercept).fit(job.read_matrix("X"), job.read_vector("y"))
    return np.append(fit.intercept_, fit.coef_) if has_intercept else fit.coef_


def fit_scikit(job):
    return compute_estimates(job, job.import_peer("sklearn.linear_model", "scikit-learn"))


def fit_onedal(job):
    return compute_estimates(job, job.import_peer("sklearnex.linear_model", "scikit-learn-intelex"))


run_task(statsmodels=fit_statsmodels, scikit=fit_scikit, onedal=fit_onedal)
