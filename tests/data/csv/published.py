"""Prints the expected values for the published tables in tests/io/csv_files_test.cpp. Usage: published.py DIRECTORY"""

import sys

import pandas as pd

for name, target, options in [
    ("abalone.data", 8, {"header": None}),
    ("auto-mpg.data", 0, {"header": None, "sep": r"\s+", "na_values": "?", "usecols": range(8)}),
    ("winequality-red.csv", "quality", {"sep": ";"}),
    ("california_housing.csv", "median_house_value", {}),
    ("prostate.csv", "lpsa", {}),
]:
    frame = pd.read_csv(f"{sys.argv[1]}/{name}", **options)
    complete = frame.dropna()
    X = pd.get_dummies(complete.drop(columns=target), drop_first=True).to_numpy(float)
    print(name, *X.shape, len(frame) - len(complete), f"{X.sum():.15g}", f"{complete[target].sum():.15g}")
