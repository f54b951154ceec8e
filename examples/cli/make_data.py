"""Write train.csv and test.csv to the working directory: a binary label and 40 features, the first 4 informative."""

import numpy as np

NUM_FEATURES = 40

rng = np.random.default_rng(0)
header = ",".join(["label", *(f"x{index}" for index in range(NUM_FEATURES))])
for file_name, num_rows in (("train.csv", 700), ("test.csv", 200)):
    X = rng.integers(0, 100, (num_rows, NUM_FEATURES))
    label = rng.logistic(size=num_rows) < (X[:, :4] - 49.5) @ [0.09, -0.07, 0.06, -0.05]
    np.savetxt(file_name, np.column_stack([label, X]), fmt="%d", delimiter=",", header=header, comments="")
