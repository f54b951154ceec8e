"""The built-in tables: seeded generators and public datasets."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.signal
import scipy.sparse
from sklearn.datasets import load_breast_cancer, load_digits, make_classification

from .flights import sample_flights

FASHION_MNIST_DIRECTORY = Path("/usr/share/datasets/fashion-mnist")


class Table(NamedTuple):
    """A complete dataset.

    If `num_test_rows` is set, the last `num_test_rows` rows are the test set. Otherwise the rows must be in random
    order, and each split holds out 20% of them.
    """

    X: Any  # an array, a CSR matrix or a DataFrame
    y: np.ndarray
    categorical_indices: tuple[int, ...] = ()
    objective: str = "binary"
    query_size: int = 1
    num_test_rows: int | None = None


class DataUnavailableError(Exception):
    """The data files of a table are not installed."""


def shuffle_rows(rng: np.random.Generator, table: Table) -> Table:
    order = rng.permutation(len(table.y))
    return table._replace(X=table.X[order].astype(np.float32, copy=False), y=table.y[order])


def _sample_labels(rng: np.random.Generator, logit: np.ndarray) -> np.ndarray:
    return (rng.logistic(size=len(logit)) < logit).astype(np.int32)


def _make_linear_table(rng: np.random.Generator, num_rows: int, weights: np.ndarray) -> Table:
    X = rng.standard_normal((num_rows, len(weights)), dtype=np.float32)
    return Table(X, _sample_labels(rng, X @ rng.permutation(weights).astype(np.float32)))


def _make_missing_blocks(
    rng: np.random.Generator, num_rows: int, num_blocks: int, block_width: int, max_density: float
) -> np.ndarray:
    """Return blocks of columns. Each block is NaN except in a fraction of the rows between 0.01 and `max_density`."""
    X = np.full((num_rows, num_blocks * block_width), np.nan, np.float32)
    for start in range(0, num_blocks * block_width, block_width):
        is_present = rng.random(num_rows) < rng.uniform(0.01, max_density)
        X[is_present, start : start + block_width] = rng.standard_normal((is_present.sum(), block_width))
    return X


def make_paper(rng: np.random.Generator) -> Table:
    X, y = make_classification(
        100_000, 500, n_informative=50, n_redundant=50, flip_y=0.02, random_state=rng.integers(2**31)
    )
    return Table(X.astype(np.float32), y)


def make_tail(rng: np.random.Generator) -> Table:
    return _make_linear_table(rng, 100_000, 1.5 * np.arange(1, 501) ** -0.7)


def make_flat(rng: np.random.Generator) -> Table:
    return _make_linear_table(rng, 100_000, np.r_[rng.uniform(0.1, 0.3, 300), np.zeros(200)])


def make_wide(rng: np.random.Generator) -> Table:
    return _make_linear_table(rng, 6_250, np.r_[np.ones(30), np.zeros(4_970)])


def make_tall(rng: np.random.Generator) -> Table:
    return _make_linear_table(rng, 1_250_000, np.r_[np.ones(10), np.zeros(18)])


def make_stations(rng: np.random.Generator) -> Table:
    X = _make_missing_blocks(rng, 250_000, num_blocks=44, block_width=22, max_density=0.17)
    return Table(X, _sample_labels(rng, np.nan_to_num(X[:, ::22]) @ rng.uniform(0, 2.5, 44) - 2.5))


def make_mixed(rng: np.random.Generator) -> Table:
    """Numerical columns, mostly missing blocks, one-hot columns, and identifiers of which half are uninformative."""
    num_rows = 250_000
    numerical = rng.standard_normal((num_rows, 120), dtype=np.float32)
    blocks = _make_missing_blocks(rng, num_rows, num_blocks=12, block_width=20, max_density=0.6)
    codes = rng.integers(0, 12, (num_rows, 5))
    one_hot = np.eye(12, dtype=np.float32)[codes].reshape(num_rows, 60)
    ids = np.minimum(rng.zipf(1.2, (num_rows, 12)), 2_000) - 1
    logit = numerical[:, :30] @ np.arange(1, 31) ** -0.6 + np.nan_to_num(blocks[:, ::40]).sum(axis=1)
    logit += rng.normal(0, 0.4, 12)[codes].sum(axis=1) + rng.normal(0, 0.5, 2_000)[ids[:, :6]].sum(axis=1)
    X = np.hstack([numerical, blocks, one_hot, ids.astype(np.float32)])
    return Table(X, _sample_labels(rng, logit - logit.mean() - 5.5), tuple(range(420, 432)))


def make_fraud(rng: np.random.Generator, num_rows: int = 2_500_000) -> Table:
    """Rare positives from 40 features with decaying weights, 10 interactions and 20 rare indicators."""
    X = rng.standard_normal((num_rows, 500), dtype=np.float32)
    informative = X[:, rng.permutation(500)[:80]]
    logit = informative[:, :40] @ np.arange(1, 41) ** -0.6
    interactions = (informative[:, 40:50] * informative[:, 50:60]).sum(axis=1)
    logit += 0.4 * interactions + 2 * (informative[:, 60:] > 2.8).sum(axis=1)
    return Table(X, _sample_labels(rng, logit - 6.2))


def _sample_response(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    """Return the sum of 40 features with decaying weights, 10 sinusoids, 5 interactions and Gaussian noise."""
    informative = X[:, rng.permutation(X.shape[1])[:60]]
    signal = informative[:, :40] @ np.arange(1, 41) ** -0.5 + 0.5 * np.sin(2 * informative[:, 40:50]).sum(axis=1)
    return signal + 0.5 * (informative[:, 50:55] * informative[:, 55:]).sum(axis=1) + rng.standard_normal(len(X))


def make_regress(rng: np.random.Generator) -> Table:
    """Regression on 400 features, correlated through 20 latent factors."""
    X = rng.standard_normal((62_500, 400), dtype=np.float32)
    X += 0.5 * rng.standard_normal((len(X), 20), dtype=np.float32)[:, rng.integers(0, 20, 400)]
    return Table(X, _sample_response(rng, X), objective="regression")


def make_rank(rng: np.random.Generator, num_rows: int = 62_500, num_columns: int = 300, query_size: int = 25) -> Table:
    """Queries of equal size, with five relevance levels."""
    X = rng.standard_normal((num_rows, num_columns), dtype=np.float32)
    ranks = _sample_response(rng, X).reshape(-1, query_size).argsort().argsort().ravel()
    relevance = np.digitize(25 * ranks // query_size, [13, 19, 22, 24])
    return Table(X, relevance, objective="lambdarank", query_size=query_size)


def make_small(rng: np.random.Generator) -> Table:
    X = rng.standard_normal((2_000, 120), dtype=np.float32)
    return Table(X, _sample_response(rng, X), objective="regression")


def make_quantile(rng: np.random.Generator) -> Table:
    """Heteroscedastic noise, whose scale depends on the first feature."""
    X = rng.standard_normal((250_000, 80), dtype=np.float32)
    y = _sample_response(rng, X) + np.exp(0.5 * X[:, 0]) * rng.standard_normal(len(X))
    return Table(X, y, objective="quantile")


def make_tweedie(rng: np.random.Generator) -> Table:
    """Compound Poisson-gamma labels, as for insurance claims."""
    X = rng.standard_normal((250_000, 80), dtype=np.float32)
    return Table(X, rng.gamma(2 * rng.poisson(np.exp(0.3 * _sample_response(rng, X) - 1))), objective="tweedie")


def make_dart(rng: np.random.Generator) -> Table:
    X = rng.standard_normal((40_000, 200), dtype=np.float32)
    return Table(X, _sample_labels(rng, _sample_response(rng, X)))


def make_classes(rng: np.random.Generator) -> Table:
    """40 classes, each with a logit that depends on 10% of the features."""
    X = rng.standard_normal((25_000, 120), dtype=np.float32)
    scores = X @ (rng.standard_normal((120, 40)) * (rng.random((120, 40)) < 0.1))
    return Table(X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), objective="multiclass")


def make_words(rng: np.random.Generator) -> Table:
    """Word counts: 90 tokens per row from a Zipf vocabulary of 60,000 words, 10% of which are informative."""
    num_rows, num_columns = 40_000, 60_000
    frequency = rng.permutation(1 / np.arange(1, num_columns + 1))
    word_indices = rng.choice(num_columns, 90 * num_rows, p=frequency / frequency.sum())
    X = scipy.sparse.csr_matrix(
        (np.ones(len(word_indices), np.float32), (np.arange(len(word_indices)) // 90, word_indices)),
        (num_rows, num_columns),
    )
    logit = X.sign() @ (rng.normal(0, 1.2, num_columns) * (rng.random(num_columns) < 0.1))
    return Table(X, _sample_labels(rng, logit - logit.mean()))


def make_categories(rng: np.random.Generator) -> Table:
    """40 float64 columns and 40 with 3 to 5,000 Zipf-distributed categories. Every third column is informative."""
    num_rows = 200_000
    X = pd.DataFrame(rng.standard_normal((num_rows, 40))).add_prefix("x")
    logit = X.to_numpy()[:, ::3] @ np.arange(1, 15) ** -0.6
    for index, num_categories in enumerate(np.geomspace(3, 5_000, 40).round().astype(int)):
        frequency = 1 / np.arange(1, num_categories + 1)
        codes = rng.choice(num_categories, num_rows, p=frequency / frequency.sum())
        logit += rng.normal(0, 0.5, num_categories)[codes] * (index % 3 == 0)
        X[f"c{index}"] = pd.Categorical.from_codes(codes, range(num_categories))
    return Table(X, _sample_labels(rng, logit - logit.mean()))


def make_flights(rng: np.random.Generator) -> Table:
    X, y = sample_flights(60_000)
    return Table(X[:50_000], y[:50_000], num_test_rows=10_000)


def _make_redundant_table(rng: np.random.Generator, redundant: np.ndarray, signal: np.ndarray) -> Table:
    """Combine `redundant` columns, all correlated with `signal`, with 10 weaker independent informative columns."""
    independent = rng.standard_normal((len(signal), 10))
    y = 5 * signal + independent.sum(axis=1) + rng.normal(0, 0.3, len(signal))
    return Table(np.hstack([redundant, independent], dtype=np.float32), y, objective="regression")


def make_copies(rng: np.random.Generator) -> Table:
    signal = rng.standard_normal(10_000)
    return _make_redundant_table(rng, signal[:, None] + 0.05 * rng.standard_normal((10_000, 250)), signal)


def make_lags(rng: np.random.Generator) -> Table:
    series = scipy.signal.lfilter([1], [1, -0.999], rng.standard_normal(200_200))
    windows = np.lib.stride_tricks.sliding_window_view(series / series.std(), 200)[rng.permutation(200_000)[:10_000]]
    return _make_redundant_table(rng, windows, windows[:, -1])


def make_pairs(rng: np.random.Generator) -> Table:
    """Five main effects, each interacting with a feature that has no main effect."""
    X = rng.standard_normal((10_000, 300), dtype=np.float32)
    main_effects, interacting = np.hsplit(X[:, rng.permutation(300)[:10]], 2)
    return Table(X, (main_effects * (1 + interacting)).sum(axis=1) + rng.normal(0, 0.5, len(X)), objective="regression")


def make_thresholds(rng: np.random.Generator) -> Table:
    """Rare positives, mostly caused by any of 20 features exceeding 2.8."""
    X = rng.standard_normal((75_000, 300), dtype=np.float32)
    return Table(X, _sample_labels(rng, np.where(X[:, rng.permutation(300)[:20]].max(axis=1) > 2.8, -0.5, -5.5)))


def make_bands(rng: np.random.Generator) -> Table:
    """The label sums indicators of an interval of width 0.01 in 10 features, and sinusoids of 20 periods in 5."""
    X = rng.random((37_500, 200), dtype=np.float32)
    informative = X[:, rng.permutation(200)[:15]]
    steps = (np.abs(informative[:, :10] - rng.uniform(0.1, 0.9, 10)) < 0.005).sum(axis=1)
    sinusoids = np.sin(40 * np.pi * informative[:, 10:]).sum(axis=1)
    return Table(X, 4 * steps + 0.5 * sinusoids + rng.normal(0, 0.5, len(X)), objective="regression")


def _read_fashion_mnist(file_type: str, header_bytes: int) -> np.ndarray:
    paths = [FASHION_MNIST_DIRECTORY / f"{partition}-{file_type}-ubyte.gz" for partition in ("train", "t10k")]
    if not all(path.exists() for path in paths):
        raise DataUnavailableError(
            f"Fashion-MNIST not found in {FASHION_MNIST_DIRECTORY}. Install the Debian package dataset-fashion-mnist."
        )
    return np.concatenate(
        [np.frombuffer(gzip.decompress(path.read_bytes())[header_bytes:], np.uint8) for path in paths]
    )


def make_shirt(rng: np.random.Generator) -> Table:
    """Fashion-MNIST (Zalando Research), shirts versus the other classes, with the official test set."""
    X = _read_fashion_mnist("images-idx3", 16).reshape(-1, 784).astype(np.float32)
    return Table(X, (_read_fashion_mnist("labels-idx1", 8) == 6).astype(np.int32), num_test_rows=10_000)


def make_digits(rng: np.random.Generator) -> Table:
    return shuffle_rows(rng, Table(*load_digits(return_X_y=True))._replace(objective="multiclass"))


def make_cancer(rng: np.random.Generator) -> Table:
    return shuffle_rows(rng, Table(*load_breast_cancer(return_X_y=True)))


def _make_truncated_table(
    make_table: Callable[[np.random.Generator], Table], num_rows: int, rng: np.random.Generator
) -> Table:
    table = make_table(rng)
    return table._replace(X=table.X[:num_rows], y=table.y[:num_rows])


_GENERATORS = (
    make_paper,
    make_tail,
    make_flat,
    make_wide,
    make_tall,
    make_stations,
    make_mixed,
    make_regress,
    make_rank,
    make_shirt,
    make_digits,
    make_cancer,
    make_fraud,
    make_flights,
    make_small,
    make_classes,
    make_words,
    make_categories,
    make_quantile,
    make_tweedie,
    make_dart,
    make_copies,
    make_lags,
    make_pairs,
    make_thresholds,
    make_bands,
)
TABLES: dict[str, Callable[[np.random.Generator], Table]] = {
    **{generator.__name__.removeprefix("make_"): generator for generator in _GENERATORS},
    "fraud-tenth": partial(make_fraud, num_rows=250_000),
    "ranking": partial(make_rank, num_rows=60_000, num_columns=136, query_size=120),
    "folds": partial(_make_truncated_table, make_paper, 31_250),
    "extra": partial(_make_truncated_table, make_paper, 20_000),
}
