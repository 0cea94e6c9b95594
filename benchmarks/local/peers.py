from job import run_task


def smooth_lowess(job):
    smoothers = job.import_peer("statsmodels.nonparametric.smoothers_lowess", "statsmodels")
    x, y = job.read_vector("X"), job.read_vector("y")
    span, robust_iterations = job.read_number("span"), int(job.read_number("passes"))
    return job.time_calls(
        lambda: smoothers.lowess(y, x, frac=span, it=robust_iterations, return_sorted=False)
    )


run_task(lowess=smooth_lowess)
