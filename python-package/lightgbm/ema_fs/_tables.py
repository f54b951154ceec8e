"""Read CSV and Parquet files, and convert data frames to dtypes that LightGBM accepts."""

from collections.abc import Collection, Hashable
from pathlib import Path

import pandas as pd

from ._csv import read_csv


def to_features(table: pd.DataFrame, categorical: Collection[Hashable] = ()) -> pd.DataFrame:
    """Convert string columns and those in `categorical` to categories, and dates and durations to seconds."""
    table = table.copy(deep=False)
    for name, dtype in table.dtypes.items():
        if name not in categorical and (dtype.kind in "biuf" or dtype == "category"):
            continue
        column = table[name]
        if name in categorical:
            table[name] = column.astype("category")
        elif dtype.kind in "mM":
            table[name] = (column - column.min()).dt.total_seconds()
        elif (inferred_type := pd.api.types.infer_dtype(column)) in ("date", "datetime"):
            table[name] = to_features(pd.to_datetime(column, utc=True).to_frame())[name]
        elif inferred_type in ("boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"):
            table[name] = pd.to_numeric(column).astype(float)
        else:
            table[name] = column.astype(str).where(column.notna()).astype("category")
    return table


def read_raw_table(path: Path, string_columns: Collection[str], decimal: str | None, encoding: str) -> pd.DataFrame:
    """Read `path` as Parquet or CSV, depending on its suffix. See ``read_csv`` for the other parameters."""
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return pd.read_parquet(path).rename(columns=str)
        return read_csv(path, string_columns, decimal, encoding)
    except UnicodeError as error:
        raise ValueError(f"{path} is not valid {encoding} ({error}). Save it as UTF-8, or set --encoding.") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def read_table(
    path: Path, *, string_columns: Collection[str] = (), decimal: str | None = None, encoding: str = "utf-8-sig"
) -> pd.DataFrame:
    """Apply ``to_features`` to the result of ``read_raw_table``."""
    return to_features(read_raw_table(path, string_columns, decimal, encoding))
