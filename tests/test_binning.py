"""The binary Dataset is byte-identical to stock's for every input type."""

import datasets
import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp


def to_arrow_table(X):
    columns = {
        f"c{i}": pa.chunked_array([column[:100], column[100:100], pa.array(column[100:], from_pandas=True)])
        for i, column in enumerate(X.T)
    }
    return pa.table(columns)


class ArraySequence(lgb.Sequence):
    def __init__(self, X):
        self.X = X

    def __getitem__(self, index):
        return self.X[index]

    def __len__(self):
        return len(self.X)


def to_float32(X):
    with np.errstate(over="ignore"):
        return X.astype(np.float32)


SOURCES = {
    "c64": lambda X: X,
    "c32": to_float32,
    "f64": np.asfortranarray,
    "f32": lambda X: np.asfortranarray(to_float32(X)),
    "stacked": lambda X: [X[:777], np.asfortranarray(X[777:1000]), X[1000:]],
    "pandas": pd.DataFrame,
    "arrow": to_arrow_table,
    "polars": lambda X: pl.DataFrame(X),
    "csr": sp.csr_matrix,
    "csr32": lambda X: sp.csr_matrix(to_float32(X)),
    "csc": sp.csc_matrix,
    "sequence": ArraySequence,
}


def serialize_dataset(path, X, source="c64", is_validation_set=False, **params):
    """Save the Dataset to `path` in binary format and return the file's bytes."""
    params = {"verbosity": -1, "num_threads": 3, **params}
    data = lgb.Dataset(SOURCES[source](X), np.zeros(len(X)), params=params)
    if is_validation_set:
        data = data.create_valid(SOURCES[source](X[::-1] * 1.5), np.zeros(len(X)), params=params)
    data.save_binary(path)
    return path.read_bytes()


@pytest.fixture
def matches_stock_bytes(call_stock, tmp_path):
    return lambda *args, **kwargs: (
        serialize_dataset(tmp_path / "fork", *args, **kwargs)
        == call_stock(serialize_dataset, tmp_path / "stock", *args, **kwargs)
    )


@pytest.mark.parametrize(
    "options", [{}, {"bin_construct_sample_cnt": 900, "zero_as_missing": True}, {"is_validation_set": True}]
)
@pytest.mark.parametrize("source", SOURCES)
def test_dataset_matches_stock_for_every_input_type(matches_stock_bytes, source, options):
    X = np.hstack([datasets.make_table(table_type, 5000)[0] for table_type in ("missing", "sparse", "bundled")])
    assert matches_stock_bytes(X, source, **options)


@pytest.mark.parametrize(
    "params", [{}, {"max_bin": 2}, {"max_bin": 70_000, "min_data_in_bin": 1}, {"linear_tree": True}]
)
@pytest.mark.parametrize("source", ["c64", "c32", "csr"])
def test_dataset_with_edge_values_matches_stock(matches_stock_bytes, source, params):
    assert matches_stock_bytes(np.delete(datasets.make_table("edge_values", 6000)[0], 4, axis=1), source, **params)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("densities", [(0.001, 0.02), (0.005, 0.9)])
def test_bundling_with_conflicts_matches_stock(matches_stock_bytes, densities, device):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 40, (21_000, 400)) * (
        rng.random((21_000, 400)) < rng.permutation(np.geomspace(*densities, 400))
    )
    assert matches_stock_bytes(X.astype(np.float32), device_type=device)


def train_from_file(path):
    params = {"verbosity": -1, "force_col_wise": True, "deterministic": True, "num_threads": 1}
    return lgb.train(params, lgb.Dataset(path), 5).model_to_string()


def write_binary_dataset(path):
    lgb.Dataset(*datasets.make_table("sparse"), params={"verbosity": -1}).save_binary(path)


def test_binary_datasets_are_interchangeable_with_stock(call_stock, tmp_path):
    write_binary_dataset(tmp_path / "fork")
    call_stock(write_binary_dataset, tmp_path / "stock")
    assert train_from_file(tmp_path / "stock") == call_stock(train_from_file, tmp_path / "fork")


def test_unsorted_sparse_indices_give_same_dataset(tmp_path):
    X, _ = datasets.make_table("sparse")
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = sp.csc_matrix(X)[order]
    assert not shuffled.has_sorted_indices
    lgb.Dataset(shuffled, np.zeros(len(X)), params={"verbosity": -1}).save_binary(tmp_path / "unsorted")
    assert (tmp_path / "unsorted").read_bytes() == serialize_dataset(tmp_path / "sorted", X[order], "csc")


def test_model_with_more_than_65536_bins_matches_stock(call_stock):
    assert train_with_many_bins() == call_stock(train_with_many_bins)


def train_with_many_bins():
    params = {"max_bin": 70_000, "min_data_in_bin": 1, "num_leaves": 4, "force_col_wise": True, "deterministic": True}
    return lgb.train(
        {**params, "verbosity": -1}, lgb.Dataset(*datasets.make_additive_table(80_000, 3)), 2
    ).model_to_string()
