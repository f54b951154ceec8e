"""Cache each table on disk, already split, so that generating it adds to no measured time or memory."""

import hashlib
import inspect
import json
import pickle
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse

from . import flights, tables
from .tables import Table
from .workloads import WORKLOADS

NUM_SPLITS = 5
MAX_ROWS_FOR_MULTIPLE_SPLITS = 50_000  # for ranking, the number of queries
FILE_EXTENSIONS = (".npz", ".parquet", ".csv")

type Partition = Literal["train", "test"]


@dataclass(frozen=True)
class TableOptions:
    """Options for reading Parquet and CSV files. A file need not contain every listed column."""

    label_columns: Sequence[str] = ("y",)
    dropped_columns: Sequence[str] = ()
    categorical_columns: Sequence[str] = ()
    decimal: str | None = None
    encoding: str = "utf-8-sig"


@dataclass(frozen=True)
class TableSource:
    """A table factory, and a cache key that changes whenever the table may change."""

    make_table: Callable[[np.random.Generator], Table]
    cache_key: str


@dataclass(frozen=True)
class CachedTable:
    """A table on disk, as a training partition and a test partition."""

    directory: Path
    objective: str
    categorical_indices: list[int]
    query_size: int
    num_train_rows: int
    num_test_rows: int
    num_columns: int
    num_splits: int
    is_ndarray: bool

    def _read_partition(self, partition: Partition) -> tuple[Any, np.ndarray]:
        with (self.directory / f"{partition}.pickle").open("rb") as file:
            return pickle.load(file)

    def write_partition(self, partition: Partition, X: Any, y: np.ndarray) -> None:
        # Protocol 5 loads arrays without an extra copy.
        with (self.directory / f"{partition}.pickle").open("wb") as file:
            pickle.dump((X, y), file, protocol=5)

    def load_partition(self, partition: Partition, split_index: int = 0) -> tuple[Any, np.ndarray]:
        """Return X and y of `partition`. The test partitions of different splits are disjoint."""
        if split_index == 0:
            return self._read_partition(partition)
        (X, y), (X_test, y_test) = self._read_partition("train"), self._read_partition("test")
        X = np.concatenate([X, X_test]) if self.is_ndarray else scipy.sparse.vstack([X, X_test])
        order = np.roll(np.arange(X.shape[0]), split_index * self.num_test_rows)
        row_indices = order[: self.num_train_rows] if partition == "train" else order[self.num_train_rows :]
        return X[row_indices], np.concatenate([y, y_test])[row_indices]

    def copy_subset(self, train_rows: slice, output_directory: Path) -> Self:
        """Copy `train_rows` and the whole test partition to `output_directory`."""
        X, y = self.load_partition("train")
        subset = replace(self, directory=output_directory, num_train_rows=len(y[train_rows]), num_splits=1)
        output_directory.mkdir(exist_ok=True)
        subset.write_partition("train", X[train_rows].copy(), y[train_rows])
        subset.write_partition("test", *self.load_partition("test"))
        return subset


def _read_file(path: Path, options: TableOptions, rng: np.random.Generator) -> Table:
    # Imported here because the processes that run stock LightGBM also import this module.
    from lightgbm.ema_fs._labels import encode_labels, infer_objective
    from lightgbm.ema_fs._tables import read_table, to_features

    categorical_indices: tuple[int, ...] = ()
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            if not {"X", "y"} <= set(arrays):
                raise ValueError(f"{path} must contain the arrays X and y, but contains {', '.join(arrays)}")
            X, y = arrays["X"], arrays["y"]
    else:
        string_columns = [*options.dropped_columns, *options.categorical_columns]
        frame = read_table(path, string_columns=string_columns, decimal=options.decimal, encoding=options.encoding)
        frame = frame.drop(columns=list(options.dropped_columns), errors="ignore")
        frame = to_features(frame, options.categorical_columns)
        label_column = next((name for name in options.label_columns if name in frame), None)
        if label_column is None:
            raise ValueError(
                f"{path} has no column {' or '.join(options.label_columns)}. Specify its label column with --label."
            )
        y = frame.pop(label_column)
        categorical_indices = tuple(i for i, name in enumerate(frame) if frame[name].dtype == "category")
        for name in frame.columns[list(categorical_indices)]:
            frame[name] = frame[name].cat.codes.where(frame[name].notna())
        X = frame.to_numpy(np.float32, na_value=np.nan)
    objective = infer_objective(y)
    return tables.shuffle_rows(rng, Table(X, encode_labels(y, objective), categorical_indices, objective))


def find_sources(data_directory: Path | None, options: TableOptions) -> dict[str, TableSource]:
    """Return the sources of the built-in tables and of the data files in `data_directory`, by name."""
    generator_code = "".join(map(inspect.getsource, (tables, flights)))
    sources = {name: TableSource(make_table, generator_code) for name, make_table in tables.TABLES.items()}
    if data_directory is None:
        return sources
    paths = [path for path in sorted(data_directory.iterdir()) if path.suffix in FILE_EXTENSIONS]
    if not paths:
        raise ValueError(f"{data_directory} contains no file with one of the extensions {', '.join(FILE_EXTENSIONS)}")
    for path in paths:
        if path.stem in sources or path.stem in WORKLOADS:
            raise ValueError(f"There is already a workload named {path.stem}. Rename {path}.")
        cache_key = f"{path.resolve()} {path.stat().st_size} {path.stat().st_mtime_ns} {options}"
        sources[path.stem] = TableSource(partial(_read_file, path, options), cache_key)
    return sources


def prepare_table(name: str, source: TableSource, cache_directory: Path) -> CachedTable:
    """Return the table from `cache_directory`, generating it on a cache miss."""
    directory = cache_directory / name
    metadata_path = directory / f"{hashlib.sha256(source.cache_key.encode()).hexdigest()[:16]}.json"
    if metadata_path.exists():
        return CachedTable(directory, **json.loads(metadata_path.read_text()))
    X, y, categorical_indices, objective, query_size, num_test_rows = source.make_table(np.random.default_rng(0))
    num_splits = 1 if num_test_rows or len(y) / query_size > MAX_ROWS_FOR_MULTIPLE_SPLITS else NUM_SPLITS
    num_test_rows = num_test_rows or len(y) // query_size // NUM_SPLITS * query_size
    num_train_rows = len(y) - num_test_rows
    shape = (num_train_rows, num_test_rows, X.shape[1])
    data = CachedTable(
        directory, objective, list(categorical_indices), query_size, *shape, num_splits, isinstance(X, np.ndarray)
    )
    directory.mkdir(parents=True, exist_ok=True)
    for stale_path in directory.glob("*.json"):
        stale_path.unlink()
    data.write_partition("train", X[:num_train_rows], y[:num_train_rows])
    data.write_partition("test", X[num_train_rows:], y[num_train_rows:])
    # Written last, so that an interrupted write leaves no valid cache entry.
    metadata_path.write_text(json.dumps({key: value for key, value in asdict(data).items() if key != "directory"}))
    return data
