"""Convert CSV columns that pandas read as strings. Invalid or ambiguous values raise an error with the line number."""

import ctypes

import numpy as np
import pandas as pd
from lightgbm._hooks import library

# Missing-value markers that are valid categories in a categorical column.
_AMBIGUOUS_MISSING_MARKERS = ["none", "missing", "?", "-", "--", "."]
# A number, optionally with a currency symbol, a percent sign, parentheses or thousands separators.
_NUMBER_PATTERN = r"[-+−($€£¥'\s]*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[-%)$€£¥\s]*"  # noqa: RUF001
_DOTTED_IDENTIFIER_PATTERN = r"\d+(?:\.\d+){2,}"  # a version number or an IP address
_DAY_MONTH_PATTERN = r"(\d\d?)[-/.](\d\d?)(?:[-/.]\d{4}|[-/]\d\d)"
_MONTH_NAME_PATTERN = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_PATTERN = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_DAY_MONTH_PATTERN}"
    rf"|\d\d?[- ]{_MONTH_NAME_PATTERN}[- ]\d{{2,4}}|{_MONTH_NAME_PATTERN} \d\d?,? \d{{4}})"
    r"(?:[T ]\d\d?:.*)?"
)


def _parse_numbers(fields: pd.Series, decimal: str) -> tuple[pd.Series, pd.Series]:
    """Parse `fields` with the C++ number parser. Return the values and a mask of the missing-value markers.

    The value of an invalid or missing field is NaN.
    """
    codes, unique_fields = pd.factorize(fields)
    values, is_valid = np.empty(len(unique_fields)), np.empty(len(unique_fields), np.int8)
    strings = (ctypes.c_char_p * len(unique_fields))(*map(str.encode, unique_fields))
    outputs = (array.ctypes.data_as(ctypes.c_void_p) for array in (values, is_valid))
    separator = ctypes.c_char(decimal.encode())
    library.call_function("LGBM_EmaFsParseNumbers", strings, ctypes.c_int64(len(strings)), separator, *outputs)
    is_missing = np.isnan(values) & (is_valid != 0)
    return pd.Series(values[codes], fields.index), pd.Series(is_missing[codes], fields.index)


def _has_majority_match(fields: pd.Series, pattern: str) -> bool:
    return bool(fields.str.fullmatch(pattern).mean() > 0.5)


def _is_mostly_numeric(fields: pd.Series) -> bool:
    return _has_majority_match(fields, _NUMBER_PATTERN) and not _has_majority_match(fields, _DOTTED_IDENTIFIER_PATTERN)


def _is_day_first(fields: pd.Series) -> bool:
    components = fields.str.extract(f"^{_DAY_MONTH_PATTERN}").dropna().astype(int)
    is_day_first, is_month_first = components.max() > 12
    if not components.empty and is_day_first == is_month_first:
        line_number = components.index[0]
        raise ValueError(
            f"line {line_number}, column {fields.name!r}: cannot infer whether the day or the month comes first in "
            f"{fields[line_number]!r}. Use the format 2024-01-31, or pass the column to --categorical or --drop."
        )
    return bool(is_day_first)


def convert_string_column(column: pd.Series, decimal: str, keep_strings: bool) -> pd.Series:
    """Convert `column` to dates or numbers if most of its fields have that format and `keep_strings` is false.

    Missing-value markers become NaN. The index of `column` holds line numbers.
    """
    fields = column.dropna().astype(str)
    values, is_missing = _parse_numbers(fields, decimal)
    strings = fields[~is_missing | fields.str.lower().isin(_AMBIGUOUS_MISSING_MARKERS)].reindex(column.index)
    if keep_strings:
        return strings
    fields, values = fields[~is_missing], values[~is_missing]
    if _has_majority_match(fields, _DATE_PATTERN):
        values = pd.to_datetime(fields, errors="coerce", utc=True, format="mixed", dayfirst=_is_day_first(fields))
        expected_type, hint = "date", "Correct the value"
    elif values.notna().all() or _is_mostly_numeric(fields):
        expected_type, hint = "number", f"Use the format -1234{decimal}5, set --decimal"
    else:
        return strings
    if not (invalid_fields := fields[values.isna()]).empty:
        raise ValueError(
            f"line {invalid_fields.index[0]}, column {column.name!r}: {invalid_fields.iloc[0]!r} is not a "
            f"{expected_type}. {hint}, or pass the column to --categorical or --drop."
        )
    return values.reindex(column.index)
