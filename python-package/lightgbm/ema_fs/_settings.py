"""Command-line options shared by ``lightgbm-compare`` and the benchmarks."""

import argparse
import json
from collections.abc import Iterable
from typing import Any


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Parse ``KEY=VALUE`` strings into parameters. Values are decoded as JSON where valid, to get numbers and bools."""
    params = {}
    for setting in settings:
        key, _, value = map(str.strip, setting.partition("="))
        if not key or not value:
            raise ValueError(f"A parameter must have the form KEY=VALUE, got {setting!r}")
        try:
            params[key] = json.loads(value.lower() if value.lower() in ("true", "false") else value)
        except json.JSONDecodeError:
            params[key] = value
    return params


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that the error messages of ``read_table`` refer to."""
    add_argument = parser.add_argument_group("input options").add_argument
    add_argument("--drop", nargs="+", default=[], metavar="COLUMN", help="columns to exclude")
    add_argument("--categorical", nargs="+", default=[], metavar="COLUMN", help="additional categorical columns")
    add_argument("--decimal", choices=[".", ","], metavar="SEPARATOR", help="the CSV decimal separator, '.' or ','")
    add_argument("--encoding", default="utf-8-sig", help="the CSV encoding (default: UTF-8)")
