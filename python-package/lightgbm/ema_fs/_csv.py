"""Read a CSV file with pandas, in the dialect that the C++ text reader detects."""

import csv
import ctypes
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import pandas as pd
from lightgbm._hooks import library
from lightgbm.basic import LightGBMError

from ._string_columns import convert_string_column


class _Dialect(NamedTuple):
    header_line_number: int
    delimiter: str
    decimal: str


def _detect_dialect(path: Path, string_columns: Collection[str]) -> _Dialect:
    names = (ctypes.c_char_p * len(string_columns))(*map(str.encode, string_columns))
    line_number, delimiter, decimal = ctypes.c_int64(), ctypes.c_char(), ctypes.c_char()
    outputs = ctypes.byref(line_number), ctypes.byref(delimiter), ctypes.byref(decimal)
    try:
        library.call_function("LGBM_EmaFsDetectDialect", str(path), names, len(names), *outputs)
    except LightGBMError as error:
        raise ValueError(str(error).removeprefix(str(path)).lstrip(":, ")) from None
    return _Dialect(line_number.value, delimiter.value.decode(), decimal.value.decode())


def _iterate_records(path: Path, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the fields of each record. A quoted field may span lines."""
    with path.open(encoding="utf-8") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        line_number = 1
        try:
            for fields in reader:
                yield line_number, list(map(str.strip, fields))
                line_number = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"line {line_number}: {error}. Check for an unclosed quote.") from error


def _copy_data_rows(path: Path, dialect: _Dialect, output: IO[str]) -> tuple[list[str], list[int]]:
    """Validate the data rows of `path` and write them to `output`. Return the header and each row's line number.

    pandas neither reports line numbers nor rejects a row with too few fields.
    """
    writer = csv.writer(output, delimiter=dialect.delimiter)
    header: list[str] = []
    line_numbers = []
    for line_number, fields in _iterate_records(path, dialect.delimiter):
        if line_number < dialect.header_line_number or not any(fields):
            continue
        if not header:
            header = fields
            while not header[-1]:
                header.pop()
        elif len(fields) < len(header) or any(fields[len(header) :]):
            raise ValueError(
                f"line {line_number} has {len(fields)} fields, "
                f"but the header on line {dialect.header_line_number} has {len(header)}"
            )
        elif fields[: len(header)] != header:  # concatenated files repeat the header
            writer.writerow(fields[: len(header)])
            line_numbers.append(line_number)
    if duplicates := [name for name, count in Counter(header).items() if name and count > 1]:
        raise ValueError(f"the header on line {dialect.header_line_number} names two columns {duplicates[0]!r}")
    if not line_numbers:
        raise ValueError("the file has no rows of data below its header")
    return header, line_numbers


def read_csv(path: Path, string_columns: Collection[str], decimal: str | None, encoding: str) -> pd.DataFrame:
    """Read a CSV file that has a header. The index holds each row's line number. Unnamed columns are dropped.

    `string_columns` are not converted to numbers or dates. If `decimal` is None, the decimal separator is detected.
    """
    with tempfile.TemporaryDirectory() as directory:
        utf8_path, rows_path = Path(directory, "utf8.csv"), Path(directory, "rows.csv")
        with path.open(encoding=encoding) as source, utf8_path.open("w", encoding="utf-8") as target:
            # Normalization maps visually identical strings to one category.
            target.writelines(unicodedata.normalize("NFC", line).replace("\N{NO-BREAK SPACE}", " ") for line in source)
        dialect = _detect_dialect(utf8_path, string_columns)
        decimal = decimal or dialect.decimal
        with rows_path.open("w", encoding="utf-8", newline="") as output:
            header, line_numbers = _copy_data_rows(utf8_path, dialect, output)
        names = {index: name for index, name in enumerate(header) if name}
        table = pd.read_csv(
            rows_path,
            sep=dialect.delimiter,
            decimal=decimal,
            header=None,
            usecols=list(names),
            dtype={index: str for index, name in names.items() if name in string_columns},
            na_values=[""],
            keep_default_na=False,
            low_memory=False,
        )
    table.index, table.columns = pd.Index(line_numbers, name="line"), list(names.values())
    for name, dtype in table.dtypes.items():
        if dtype.kind == "O":
            table[name] = convert_string_column(table[name], decimal, keep_strings=name in string_columns)
    return table
