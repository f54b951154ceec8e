"""Data generators, rank processes and assertions for the tests of the distributed and OpenCL learners."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import lightgbm as lgb
import numpy as np

from benchmarks.loopback import make_network_params, run_command_ranks

CLI_PATH = Path(sys.executable).with_name("lightgbm")
TIMEOUT_SECONDS = 120
SCREENING_PARAMS = {"ema_fs_feature_rate": 0.3, "ema_fs_warmup_trees": 2}
BASE_PARAMS = {"num_iterations": 8, "num_leaves": 8, "num_threads": 1, "boost_from_average": False, "verbosity": -1}


def make_table(row_count=3000, level_count=8, seed=0):
    """Return 24 dense and 24 bundleable one-hot columns, shuffled, and a label that depends on most of them.

    Every shard contains every value, so the bin boundaries do not depend on how the rows are partitioned.
    """
    rng = np.random.default_rng(seed)
    one_hot = np.eye(8)[rng.integers(0, 8, (row_count, 3))].reshape(row_count, 24)
    X = rng.permutation(np.hstack([rng.integers(0, level_count, (row_count, 24)), one_hot]), axis=1)
    return X, (X - X.mean(axis=0)) / X.std(axis=0) @ rng.exponential(size=48) + rng.normal(size=row_count)


def split_into_shards(X, y, num_ranks):
    """Split into shards of unequal size, because bundling, and so the inner feature order, depends on the row count."""
    boundaries = [0, *(int(len(y) * fraction) for fraction in {1: [], 2: [0.3], 3: [0.2, 0.53]}[num_ranks]), len(y)]
    return [
        (X[boundaries[rank] : boundaries[rank + 1]], y[boundaries[rank] : boundaries[rank + 1]])
        for rank in range(num_ranks)
    ]


class TrainingResult(NamedTuple):
    model: str
    selected: np.ndarray  # indexed by iteration, class and feature
    scores: np.ndarray


def train_with_states(params, X, y, callbacks=(), **dataset_options):
    states = []
    callbacks = [*callbacks, lambda env: states.append(lgb.ema_fs.get_state(env.model))]
    try:
        booster = lgb.train(BASE_PARAMS | params, lgb.Dataset(X, y, **dataset_options), callbacks=callbacks)
    finally:
        lgb.basic._LIB.LGBM_NetworkFree()
    selected, scores = (np.array([state[field_index] for state in states if state]) for field_index in (0, 1))
    return TrainingResult(booster.model_to_string(), selected, scores)


class PythonRankPool:
    """One process per rank. Each trains one shard through the C API and is reused across tests."""

    def __init__(self, pools):
        self.pools = pools

    def submit(self, params, shards, rank_params=None, function=train_with_states):
        """Start training and return one future per rank. `rank_params` holds each rank's parameter overrides."""
        rank_params = rank_params or [{}] * len(shards)
        ranks = zip(self.pools, make_network_params(len(shards)), rank_params, shards, strict=False)
        return [
            pool.submit(function, params | network_config | overrides, *shard)
            for pool, network_config, overrides, shard in ranks
        ]

    def train(self, *args, **kwargs):
        """Train, and assert that all ranks have the same trees, selections and scores."""
        first, *others = [future.result(TIMEOUT_SECONDS) for future in self.submit(*args, **kwargs)]
        for other in others:
            assert get_trees_text(other.model) == get_trees_text(first.model)
            np.testing.assert_array_equal(other.selected, first.selected)
            np.testing.assert_array_equal(other.scores, first.scores)
        return first

    def collect_errors(self, *args, **kwargs):
        return [str(future.exception(TIMEOUT_SECONDS)) for future in self.submit(*args, **kwargs)]


@contextmanager
def start_python_ranks():
    pools = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in range(3)]
    try:
        yield PythonRankPool(pools)
    finally:
        for pool in pools:
            for process in pool._processes.values():
                process.kill()
            pool.shutdown()


def write_csv(path, X, y):
    np.savetxt(path, np.column_stack([y, X]), delimiter=",", fmt="%.9g")
    return path.name


def train_cli_ranks(directory, params):
    """Run the `lightgbm` command as one rank per entry of `params`, and return the model of each."""
    run_command_ranks(CLI_PATH, directory, [BASE_PARAMS | rank_params for rank_params in params], TIMEOUT_SECONDS)
    return [(directory / f"model{rank}.txt").read_text() for rank in range(len(params))]


def get_trees_text(model):
    """Return the model text without the parameters section, which contains the rank's local_listen_port."""
    return model.partition("end of trees")[0]


def parse_tree_field(model, name):
    """Return the values of the field `name` for each tree in the model text."""
    return [
        np.array(line.partition("=")[2].split(), float) for line in model.splitlines() if line.startswith(f"{name}=")
    ]


def assert_same_trees(model, expected):
    """Assert equal splits, and equal leaf values up to rounding error."""
    for name in ("split_feature", "threshold", "leaf_value"):
        actual_values, expected_values = (
            np.concatenate(parse_tree_field(model, name)),
            np.concatenate(parse_tree_field(expected, name)),
        )
        np.testing.assert_allclose(actual_values, expected_values, rtol=1e-5, atol=1e-7, err_msg=name)


def assert_leaves_match_data(model, X, y):
    """Assert that each leaf of a regression model stores the count and the mean residual of its rows."""
    booster = lgb.Booster(model_str=model)
    residuals = y.copy()
    leaves = booster.predict(X, pred_leaf=True).T
    for leaf, counts, values in zip(
        leaves, parse_tree_field(model, "leaf_count"), parse_tree_field(model, "leaf_value"), strict=True
    ):
        np.testing.assert_array_equal(counts, np.bincount(leaf))
        np.testing.assert_allclose(values, 0.1 * np.bincount(leaf, residuals) / counts, atol=1e-5)
        residuals -= values[leaf]


def assert_splits_within_selection(result, selected_count):
    """Assert that trees split only on selected features, of which there are `selected_count` after the warm-up."""
    masks = result.selected.reshape(-1, result.selected.shape[-1])
    for mask, features in zip(masks, parse_tree_field(result.model, "split_feature"), strict=True):
        assert mask[features.astype(int)].all()
    assert (result.selected[SCREENING_PARAMS["ema_fs_warmup_trees"] :].sum(axis=-1) == selected_count).all()
