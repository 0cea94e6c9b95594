from job import run_task


def read_commas(job, **options):
    pandas = job.import_peer("pandas", "pandas")
    return job.time_calls(lambda: pandas.read_csv(job.get_path("table.csv"), **options))


def read_semicolons(job):
    return read_commas(job, sep=";", decimal=",")


def read_category(job):
    frame = read_commas(job, dtype={"region": "category"})
    return (
        job.import_peer("pandas", "pandas")
        .get_dummies(frame["region"], drop_first=True)
        .join(frame.iloc[:, 1:])
    )


run_task(commas=read_commas, semicolons=read_semicolons, category=read_category)
