"""The ``lightgbm-compare`` command."""

from __future__ import annotations

import argparse
import difflib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightgbm.basic import LightGBMError

from ._axes import create_axes
from ._compare import compare, require_packages
from ._comparison import DEFAULT_FIGSIZE
from ._settings import add_table_options, parse_settings
from ._splits import TimestampSplitter

if TYPE_CHECKING:
    import pandas as pd


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lightgbm-compare",
        description="Measure training time and validation loss: unscreened, screened and with feature_fraction.",
    )
    add_argument = parser.add_argument
    add_argument("file", type=Path, help="a Parquet file, or a CSV file with a header")
    add_argument("--label", required=True, metavar="COLUMN", help="the label column")
    add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a LightGBM parameter; repeatable")
    add_argument("--weight", metavar="COLUMN", help="the sample weight column")
    add_argument("--query", metavar="COLUMN", help="the query ID column, for ranking")
    add_argument("--splits", type=int, default=3, help="the number of train/validation splits (default: 3)")
    add_argument("--stock", metavar="PYTHON", help="a Python interpreter with stock LightGBM; adds the variant 'stock'")
    add_argument("--plot", type=Path, metavar="FILE", help="save a plot of validation loss against training time")
    validation = parser.add_argument_group("validation set (default: a random fifth of the rows)")
    add_argument = validation.add_mutually_exclusive_group().add_argument
    add_argument("--time", metavar="COLUMN", help="the latest rows by this column, which is not used as a feature")
    add_argument("--group", metavar="COLUMN", help="entire groups by this column, which is not used as a feature")
    add_argument("--valid", type=Path, metavar="FILE", help="a validation file with the same columns")
    add_table_options(parser)
    return parser


def _load_table(args: argparse.Namespace, path: Path) -> pd.DataFrame:
    from ._tables import read_raw_table

    string_columns = [*args.drop, *args.categorical, *filter(None, [args.query, args.group])]
    table = read_raw_table(path, string_columns, args.decimal, args.encoding)
    for name in filter(None, [args.label, args.weight, args.time, *string_columns]):
        if name not in table:
            similar_names = difflib.get_close_matches(name, table.columns, n=5, cutoff=0)
            raise ValueError(f"{path} has no column {name!r}. Most similar columns: {str(similar_names)[1:-1]}")
    for name in filter(None, [args.weight, args.query, args.time, args.group]):
        if (is_missing := table[name].isna()).any():
            raise ValueError(f"{path}: {name!r} is missing at {table.index.name or 'row'} {is_missing.idxmax()}")
    return table.sort_values(args.query, kind="stable") if args.query else table


def _extract_dataset(args: argparse.Namespace, table: pd.DataFrame) -> tuple[Any, ...]:
    """Return ``(X, y, weight, group)``."""
    non_feature_columns = {*args.drop, *filter(None, [args.label, args.weight, args.query, args.time, args.group])}
    weight = table[args.weight] if args.weight else None
    group = table.groupby(args.query, observed=True, sort=False).size() if args.query else None
    return table.drop(columns=[*non_feature_columns]), table[args.label], weight, group


def _build_split_options(args: argparse.Namespace, table: pd.DataFrame) -> dict[str, Any]:
    """Return the keyword arguments of ``compare`` that select the validation rows."""
    from ._tables import to_features

    if args.valid:
        return {"valid_set": _extract_dataset(args, _load_table(args, args.valid))}
    if not args.time:
        return {"splits": args.splits, "split_by": table[args.group].factorize()[0] if args.group else None}
    timestamps = to_features(table[[args.time]])[args.time]
    if timestamps.dtype.kind not in "iuf":
        raise ValueError(f"--time requires dates or numbers, but column {args.time!r} contains {timestamps.iloc[0]!r}")
    if args.query:
        timestamps = timestamps.groupby(table[args.query].to_numpy()).transform("min")
    return {"splits": TimestampSplitter(args.splits), "split_by": timestamps.to_numpy()}


def _run_comparison(args: argparse.Namespace) -> None:
    require_packages()
    from ._tables import to_features

    params = parse_settings(args.set)
    ax = create_axes(DEFAULT_FIGSIZE) if args.plot else None  # raises before training if matplotlib is not installed
    table = _load_table(args, args.file)
    X, y, weight, group = _extract_dataset(args, table)
    dtypes = to_features(X).dtypes
    categorical = [name for name in X if dtypes[name] == "category" or name in args.categorical]
    cardinalities = ", ".join(f"{name} ({X[name].nunique()} values)" for name in categorical)
    print(f"{len(X)} rows, {X.shape[1]} features, {X.isna().sum().sum()} missing values, {y.nunique()} distinct labels")
    print(f"Categorical: {cardinalities or 'none'}\n", flush=True)
    options = {"categorical_feature": categorical, "weight": weight, "group": group, "stock_python": args.stock}
    comparison = compare(params, X, y, **options, **_build_split_options(args, table))
    print(comparison)
    if ax:
        comparison.plot(ax).get_figure().savefig(args.plot)  # type: ignore[union-attr]


def main(argv: list[str] | None = None) -> None:
    args = _create_parser().parse_args(argv)
    try:
        _run_comparison(args)
    except (ImportError, LightGBMError, LookupError, OSError, ValueError) as error:
        sys.exit(f"lightgbm-compare: {error}")
