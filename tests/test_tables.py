import datetime
import decimal

import numpy as np
import pandas as pd
import pytest
from lightgbm.ema_fs._tables import read_table

CANONICAL_CSV = "price,town,day,sold\n1.5,Oslo,2024-01-01,1\n,Málaga,2024-01-02,0\n-0.25,,2024-01-03,1\n4,Oslo,,0\n"
HEADER, BODY = CANONICAL_CSV.split("\n", 1)
EXPECTED = pd.DataFrame(
    {
        "price": [1.5, np.nan, -0.25, 4],
        "town": pd.Categorical(["Oslo", "Málaga", None, "Oslo"]),
        "day": [0, 86400, 172800, np.nan],
        "sold": [1, 0, 1, 0],
    }
)
FORMAT_VARIANTS = {
    "canonical": CANONICAL_CSV,
    "bom": "\ufeff" + CANONICAL_CSV,
    "crlf": CANONICAL_CSV.replace("\n", "\r\n"),
    "cr": CANONICAL_CSV.replace("\n", "\r"),
    "tabs": CANONICAL_CSV.replace(",", "\t"),
    "semicolons": CANONICAL_CSV.replace(",", ";"),
    "decimal commas": CANONICAL_CSV.replace(",", ";").replace(".", ","),
    "spaces": CANONICAL_CSV.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CANONICAL_CSV.splitlines()),
    "trailing separator": CANONICAL_CSV.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty rows": "\n" + CANONICAL_CSV.replace("\n", "\n,,,\n  \n"),
    "titles": "Sales\nSpring,,,\n\n" + CANONICAL_CSV,
    "repeated header": CANONICAL_CSV.replace("\n4", f"\n{HEADER}\n4"),
    "row numbers": "".join(f"{row_index or ''},{line}\n" for row_index, line in enumerate(CANONICAL_CSV.splitlines())),
    "NA": CANONICAL_CSV.replace("\n,", "\nNA,").replace(",,", ",NA,"),
    "combining accent": CANONICAL_CSV.replace("á", "a\N{COMBINING ACUTE ACCENT}"),
    "minus sign": CANONICAL_CSV.replace("-0.25", "\N{MINUS SIGN}0.25"),
    **{
        f"missing as {token}": CANONICAL_CSV.replace("\n,", f"\n{token},") for token in ("?", ".", "\\N", "Null", "NAN")
    },
}


def read_content(tmp_path, content, **options):
    path = tmp_path / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, **options).reset_index(drop=True)


@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
def test_format_variants_parse_like_canonical_file(tmp_path, variant):
    pd.testing.assert_frame_equal(read_content(tmp_path, FORMAT_VARIANTS[variant]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CANONICAL_CSV.replace("-0.25", "oops"), "line 4, column 'price': 'oops' is not a number"),
        (CANONICAL_CSV.replace("-0.25", "$3"), r"line 4, column 'price': '\$3' is not a number"),
        (CANONICAL_CSV.replace("01-03", "13-03"), "line 4, column 'day': '2024-13-03' is not a date"),
        ("a;b\n1,234;0\n2,500;1\n", "line 2, column 'a': '1,234' is not a number.*--decimal"),
        ("a;b\n1,5;1.234\n2,5;2.500\n", "line 2, column 'b': '1.234' is not a number"),
        ("a,b\n01/02/2024,0\n03/02/2024,1\n", "line 2, column 'a'.*the day or the month"),
        (CANONICAL_CSV + "1,Oslo\n", "line 6 has 2 fields, but the header on line 1 has 4"),
        (CANONICAL_CSV + "1,Oslo,2024-01-01,1,9\n", "line 6 has 5 fields"),
        (CANONICAL_CSV.replace("town", "price"), "two columns 'price'"),
        (CANONICAL_CSV.encode("cp1252"), "--encoding"),
        (HEADER, "no rows"),
        ("", "no rows"),
    ],
)
def test_invalid_files_are_rejected_with_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=rf"data\.csv.*{message}"):
        read_content(tmp_path, content)


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d %H:%M", "%d-%b-%Y", "%B %d, %Y"])
def test_dates_are_converted_to_seconds(tmp_path, date_format):
    days = pd.to_datetime(["2024-01-02", "2024-01-31", "2024-02-01"]).strftime(date_format)
    assert list(read_content(tmp_path, pd.DataFrame({"a": days, "b": 0}).to_csv(index=False)).a / 86400) == [0, 29, 30]


def test_options_resolve_ambiguous_formats(tmp_path):
    pd.testing.assert_frame_equal(read_content(tmp_path, CANONICAL_CSV.encode("cp1252"), encoding="cp1252"), EXPECTED)
    assert list(read_content(tmp_path, "a;b\n1,234;0\n2,500;1\n", decimal=",").a) == [1.234, 2.5]
    assert list(read_content(tmp_path, "a,b\n01,0\n1,1\n4+,0\n", string_columns=["a"]).a) == ["01", "1", "4+"]


def test_string_columns_remain_strings(tmp_path):
    assert read_content(tmp_path, "a,b\nNew York,0\nNew\N{NO-BREAK SPACE}York,1\n").a.nunique() == 1
    table = read_content(tmp_path, 'a,b\nNone,1.2.3\n"two,\nlines",1.2.4\n?,2.0.0\n')
    assert table.to_dict("list") == {"a": ["None", "two,\nlines", "?"], "b": ["1.2.3", "1.2.4", "2.0.0"]}


def test_parquet_types_are_converted_to_numbers(tmp_path):
    columns = {
        "money": [decimal.Decimal("1.5"), None, decimal.Decimal(2)],
        "day": [datetime.date(2024, 1, 2), None, datetime.date(2024, 1, 1)],
        "flag": [True, None, False],
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "data.parquet")
    np.testing.assert_array_equal(read_table(tmp_path / "data.parquet"), [[1.5, 86400, 1], [np.nan] * 3, [2, 0, 0]])
