"""Small seeded tables for the tests."""

import numpy as np

CATEGORICAL_COLUMNS = [3, 4]


def make_additive_table(row_count=2000, column_count=40, informative_count=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((row_count, column_count))
    return X, X[:, :informative_count].sum(axis=1) + 0.1 * rng.standard_normal(row_count)


def make_dense_features(rng, row_count):
    return rng.standard_normal((row_count, 37))


def make_categorical_features(rng, row_count):
    X = rng.standard_normal((row_count, 12))
    X[:, 3] = rng.integers(0, 4, row_count)
    X[:, 4] = np.minimum(rng.zipf(1.2, row_count), 600)
    return X


def make_missing_features(rng, row_count):
    """NaN in 2% to 95% of each column. Some columns are clipped at zero and some are binary."""
    X = rng.standard_normal((row_count, 30))
    X[:, ::3] = np.maximum(X[:, ::3], 0)
    X[:, 1::7] = X[:, 1::7] > 0
    X[rng.random(X.shape) < np.linspace(0.02, 0.95, 30)] = np.nan
    return X


def make_sparse_features(rng, row_count):
    X = rng.standard_normal((row_count, 90))
    X[:, ::2] = np.abs(X[:, ::2])
    return X * (rng.random(X.shape) < np.geomspace(0.5, 0.01, 90))


def make_bundled_features(rng, row_count):
    """One-hot groups, and mutually exclusive columns whose bundle has more than 256 bins."""
    one_hot = np.eye(9)[rng.integers(0, 9, (row_count, 4))].reshape(row_count, -1)
    exclusive = np.eye(5)[rng.integers(0, 5, row_count)] * rng.standard_normal((row_count, 5))
    return np.hstack([exclusive, one_hot, rng.standard_normal((row_count, 3))])


def make_edge_value_features(rng, row_count):
    """Ties, signed zeros, infinities, adjacent doubles, near-zero values and a constant column."""
    special_values = np.array(
        [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-36, -1e-36, 1e-30, 1e300, 1, np.nextafter(1, 2), -3]
    )
    return np.column_stack(
        [
            rng.integers(-3, 4, row_count),
            rng.standard_normal(row_count).round(1),
            rng.choice(special_values, row_count),
            np.where(
                rng.random(row_count) < 0.1, rng.choice(special_values, row_count), rng.standard_normal(row_count)
            ),
            np.where(rng.random(row_count) < 0.8, 5.0, rng.uniform(0, 10, row_count)),
            1e9 + rng.integers(0, 900, row_count),
            -rng.exponential(size=row_count),
            np.full(row_count, 7.0),
            rng.random(row_count) < 0.9,
        ]
    )


FEATURE_GENERATORS = {
    "dense": make_dense_features,
    "categorical": make_categorical_features,
    "missing": make_missing_features,
    "sparse": make_sparse_features,
    "bundled": make_bundled_features,
    "edge_values": make_edge_value_features,
}


def make_table(table_type, row_count=3000, seed=0):
    """Return features, and a noisy score that depends on all their values and on the missing-value pattern."""
    rng = np.random.default_rng(seed)
    X = FEATURE_GENERATORS[table_type](rng, row_count)
    signal = np.sin(np.nan_to_num(X, nan=0.7, posinf=2, neginf=-1).clip(-1e10, 1e10))
    score = signal @ rng.standard_normal(X.shape[1])
    return X, (score - score.mean()) / score.std() + 0.3 * rng.standard_normal(row_count)


def make_labels(objective, score):
    """Convert `score` to labels that are valid for `objective`."""
    if objective == "binary":
        return (score > 0).astype(int)
    if objective in ("multiclass", "multiclassova", "lambdarank"):
        return np.digitize(score, [-0.5, 0.5])
    return score
