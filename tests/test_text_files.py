"""Text data files and their sidecar files. The oracles are stock on a canonical file, and the same data as an array."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import lightgbm as lgb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm.basic import LightGBMError

PARAMS = {"verbosity": -1, "force_col_wise": True, "deterministic": True, "min_data_in_leaf": 3, "num_leaves": 8}
NAMES = ["y", "age", "unit price", "score", "last"]
BOM = "\ufeff"


def make_table(row_count=120):
    """The label is column 0. Values are exactly representable, so that both parsers and NumPy agree on them."""
    rng = np.random.default_rng(0)
    X = rng.integers(-40, 40, (row_count, 4)) / 4
    X[rng.random(X.shape) < 0.15] = 0
    X[::7, 2] = X[::5, 3] = np.nan
    return np.column_stack([np.nan_to_num(X, nan=12).sum(axis=1), X])


TABLE = make_table()
X, Y = TABLE[:, 1:], TABLE[:, 0]


def format_table(table=TABLE, names=None, sep=",", missing="", field_format="{}"):
    rows = [[missing if np.isnan(value) else f"{value:g}" for value in row] for row in table]
    return "".join(sep.join(map(field_format.format, row)) + "\n" for row in ([names] if names else []) + rows)


def format_libsvm(table=TABLE):
    return "".join(f"{row[0]:g}" + "".join(f" {i}:{x:g}" for i, x in enumerate(row[1:]) if x) + "\n" for row in table)


def insert_line(content, line_number, line):
    lines = content.splitlines()
    return "\n".join([*lines[: line_number - 1], line, *lines[line_number - 1 :]]) + "\n"


def train_from_file(data, **params):
    params = PARAMS | params
    return lgb.train(params, lgb.Dataset(data, params=params), 4)


def train_model_text(path, **params):
    return train_from_file(path, **params).model_to_string()


def train_from_arrays(X=X, y=Y, params=None, **fields):
    params = PARAMS | (params or {})
    return lgb.train(params, lgb.Dataset(X, y, params=params, **fields), 4)


def get_trees_text(model):
    content = model if isinstance(model, str) else model.model_to_string()
    return content[content.index("Tree=0") : content.index("end of trees")]


@pytest.fixture
def write_file(tmp_path):
    def write_bytes(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write_bytes


def expect_lightgbm_error(message):
    return pytest.raises(LightGBMError, match=".*".join(map(re.escape, message.split("..."))))


FORMAT_VARIANTS = {
    "default": lambda table, names: format_table(table, names),
    "bom": lambda table, names: BOM + format_table(table, names),
    "crlf": lambda table, names: format_table(table, names).replace("\n", "\r\n"),
    "cr": lambda table, names: format_table(table, names).replace("\n", "\r"),
    "no final newline": lambda table, names: format_table(table, names)[:-1],
    "blank lines": lambda table, names: "\n" + insert_line(format_table(table, names), 3, "   ") + "\n \t\n",
    "tabs": lambda table, names: format_table(table, names, sep="\t"),
    "semicolons": lambda table, names: format_table(table, names, sep=";"),
    "pipes": lambda table, names: format_table(table, names, sep="|"),
    "decimal comma": lambda table, names: format_table(table, names, sep=";").replace(".", ","),
    "sep line": lambda table, names: "sep=;\n" + format_table(table, names, sep=";"),
    "leading comments": lambda table, names: "# Exported: 2020-01-02\n#\n" + format_table(table, names),
    "quoted": lambda table, names: format_table(table, names, field_format='"{}"'),
    "padded": lambda table, names: format_table(table, names, field_format=" {} \xa0"),
    "title": lambda table, names: "Sales by week\n\n" + format_table(table, names),
    "titles from a spreadsheet": lambda table, names: (
        "Sales,,,,\nSpring,,,,\n,,,,\n" * bool(names) + format_table(table, names)
    ),
    "title with another separator": lambda table, names: "Sales; by week\n" * bool(names) + format_table(table, names),
    "trailing separator": lambda table, names: format_table(table, names).replace("\n", ",\n" if names else "\n"),
    **{f"missing as {token}": partial(format_table, missing=token) for token in (".", "?", "\\N", "Null", "NAN")},
    "spreadsheet missing token": lambda table, names: format_table(table, names, missing="#N/A"),
}


@pytest.mark.parametrize("names", [None, NAMES], ids=["no header", "header"])
@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
def test_format_variants_parse_like_canonical_file(write_file, call_stock, variant, names):
    clean_path, path = (
        write_file(format_table(names=names, missing="nan"), "clean.csv"),
        write_file(FORMAT_VARIANTS[variant](TABLE, names)),
    )
    header = bool(names)
    for params in ({}, {"two_round": True, "precise_float_parser": True}):
        assert train_model_text(path, header=header, **params) == call_stock(
            train_model_text, clean_path, header=header, **params
        )
    model = train_from_file(path, header=header)
    np.testing.assert_array_equal(model.predict(path, data_has_header=header), model.predict(X))
    assert compute_validation_loss(clean_path, path, header=header) == compute_validation_loss(
        clean_path, clean_path, header=header
    )


def compute_validation_loss(training_data, valid_path, **params):
    params, results = PARAMS | params, {}
    training_data = lgb.Dataset(training_data, params=params)
    lgb.train(
        params,
        training_data,
        3,
        valid_sets=[training_data.create_valid(valid_path)],
        callbacks=[lgb.record_evaluation(results)],
    )
    return results["valid_0"]["l2"]


@pytest.mark.parametrize("two_round", [False, True])
@pytest.mark.parametrize("sample_count", [150, 200_000])
@pytest.mark.parametrize("file_format", ["csv", "libsvm"])
def test_canonical_files_give_same_dataset_as_stock(
    write_file, call_stock, tmp_path, file_format, sample_count, two_round
):
    """Dense, categorical, nearly exclusive and mostly constant columns, which bundle with conflicts."""
    rng = np.random.default_rng(1)
    row_count = 900
    is_rare = (rng.integers(0, 30, (row_count, 1)) == np.arange(12)) | (rng.random((row_count, 12)) < 0.002)
    table = np.column_stack([
        rng.normal(size=(row_count, 3)),
        rng.integers(0, 5, row_count),
        rng.integers(0, 3, row_count),
        is_rare[:, :6] * rng.normal(size=(row_count, 6)),
        np.where(is_rare[:, 6:], rng.integers(0, 3, (row_count, 6)), np.nan),
        np.zeros(row_count),
    ])  # fmt: skip
    path = write_file(format_table(table, missing="nan") if file_format == "csv" else format_libsvm(table))
    params = {
        "bin_construct_sample_cnt": sample_count,
        "two_round": two_round,
        "weight_column": 3,
        "categorical_column": 2,
    }
    assert serialize_dataset(path, tmp_path / "fork", params) == call_stock(
        serialize_dataset, path, tmp_path / "stock", params
    )


def serialize_dataset(path, output_path, params):
    lgb.Dataset(path, params=PARAMS | params).construct().save_binary(output_path)
    return output_path.read_bytes()


def get_feature_ranges(path, is_precise):
    """Return feature_infos, which lists each feature's minimum and maximum at full precision."""
    content = train_model_text(path, precise_float_parser=is_precise, min_data_in_bin=1, feature_pre_filter=False)
    return re.search("feature_infos=(.*)", content)[1].split()


NUMBER_STRINGS = st.from_regex(r"[-+]?([0-9]{1,22}\.?|[0-9]{0,22}\.[0-9]{1,25})([eE][-+]?[0-9]{1,2})?", fullmatch=True)


@settings(max_examples=4)
@given(numbers=st.lists(NUMBER_STRINGS, min_size=30, max_size=30), seed=st.integers(0, 1000))
def test_parsed_numbers_are_bit_identical_to_stock(tmp_path_factory, call_stock, numbers, seed):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=300) * 10.0 ** rng.integers(-20, 20, 300)).tolist()
    fields = [*numbers, "inf", "-Infinity", "1e400", "0." + "0" * 330 + "1e300", *map(repr, values)]
    fields += [f"{value:.18e}" for value in values]
    directory = tmp_path_factory.mktemp("numbers")
    (directory / "a.csv").write_text(f"0,{','.join(fields)}\n" + f"1{',-1e200' * len(fields)}\n" * 3)
    (directory / "a.svm").write_text(
        "".join(
            "0" + "".join(f" {i}:{x}" for i, x in enumerate(row)) + "\n" for row in (fields, ["-1e200"] * len(fields))
        )
    )
    for path in directory.iterdir():
        for is_precise in (False, True):
            actual = get_feature_ranges(path, is_precise)
            assert len(set(actual)) > 300
            assert actual == call_stock(get_feature_ranges, path, is_precise)


LIBSVM_VARIANTS = {
    "bom and cr": lambda content: BOM + content.replace("\n", "\r"),
    "comments": lambda content: "# from: a, b\n#\n" + content.replace("\n", " # id:7\n"),
    "tabs": lambda content: content.replace(" ", "\t"),
    "spaces": lambda content: insert_line(content.replace("\n", "  \n"), 2, "  "),
    "unordered": lambda content: "".join(
        " ".join([label, *pairs[::-1]]) + "\n" for label, *pairs in map(str.split, content.splitlines())
    ),
}


@pytest.mark.parametrize("variant", LIBSVM_VARIANTS)
def test_libsvm_variants_parse_like_canonical_file(write_file, call_stock, variant):
    path = write_file(LIBSVM_VARIANTS[variant](format_libsvm()))
    model = train_from_file(path)
    assert model.model_to_string() == call_stock(train_model_text, write_file(format_libsvm(), "clean.svm"))
    np.testing.assert_array_equal(model.predict(path), model.predict(X))


CSV_WITH_HEADER = format_table(names=NAMES)


@pytest.mark.parametrize("two_round", [False, True])
@pytest.mark.parametrize(
    ("content", "header", "message"),
    [
        (
            insert_line(CSV_WITH_HEADER, 90, "1,2,12%s,4,5"),
            True,
            'line 90, column 3: in column "unit price", "12%s" is not a number',
        ),
        (
            insert_line(insert_line(CSV_WITH_HEADER, 99, "1,b,,,"), 50, "1,a,,,").replace("\n", "\r\n\n"),
            True,
            "line 99, column 2",
        ),
        (
            insert_line(CSV_WITH_HEADER, 60, "1,2,3"),
            True,
            "line 60, column 4: the row has 3 field(s), but the header on line 1 has 5",
        ),
        (insert_line(CSV_WITH_HEADER, 60, "1,2,3,4,5,6"), True, "line 60, column 6: the row has 6 field(s)"),
        (insert_line(CSV_WITH_HEADER, 60, ",2,3,4,5"), True, "line 60, column 1: the label is missing"),
        (insert_line(CSV_WITH_HEADER, 60, "inf,2,3,4,5"), True, "line 60, column 1: the label is infinite"),
        (insert_line(CSV_WITH_HEADER, 60, '1,"1,250",3,4,5'), True, "line 60, column 2...thousands"),
        (insert_line(CSV_WITH_HEADER, 60, '1,"2,3,4,5'), True, "line 60, column 2"),
        (insert_line(CSV_WITH_HEADER, 60, "1,..,3,4,5"), True, "line 60, column 2"),
        (insert_line(CSV_WITH_HEADER, 60, "1,2e,3,4,5"), True, "line 60, column 2"),
        (insert_line(CSV_WITH_HEADER, 60, "1,\xe9,3,4,5").encode("latin-1"), True, "line 60, column 2"),
        (insert_line(CSV_WITH_HEADER, 2, "kg,m,s,s,s"), True, "line 2, column 1...one header line"),
        ("Sales\n" + format_table(), True, "line 1, column 2...title"),
        ("# y a b c d\n" + format_table(), True, "line 1, column 2...header=false"),
        ("1 0:1\n1 16777216:1\n", False, "line 2, column 2...exceeds the limit"),
        (CSV_WITH_HEADER, False, "line 1, column 1...header=true"),
        (CSV_WITH_HEADER.replace("y", "", 1), True, "line 1, column 1: the column has no name"),
        (CSV_WITH_HEADER.replace("last", "age"), True, "line 1, column 5...duplicates the name of column 2"),
        (CSV_WITH_HEADER.replace("last", "m[2]"), True, "line 1, column 5...m[2]"),
        ("1;1,250\n2;2,500\n", False, "line 1, column 2...decimal point"),
        ("1;1,5\n2;2.500\n", False, "line 2, column 2...decimal comma"),
        (format_table(sep=" ", missing="nan"), False, "line 1, column 1...commas"),
        (CSV_WITH_HEADER.encode("utf-16"), True, "line 1...UTF-8"),
        (insert_line(format_libsvm(), 70, "1 0:1 2:x"), False, 'line 70, column 3: "x" is not a number'),
        (insert_line(format_libsvm(), 70, "1 -1:1"), False, "line 70, column 2"),
        (insert_line(format_libsvm(), 70, "1 qid:3 0:1"), False, "line 70, column 2....query"),
        (insert_line(format_libsvm(), 70, "1 1:1 1:2"), False, "line 70: feature 1 occurs more than once"),
        ("y,a\n" + format_libsvm(), True, "line 1: the header names 1 of the 4 features"),
        ("", False, "no rows"),
        ("y,a\n", True, "no rows"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) or "\n" in str(value) else None,
)
def test_parse_errors_report_location_and_cause(write_file, content, header, message, two_round):
    with expect_lightgbm_error("data.csv..." + message):
        train_from_file(write_file(content), header=header, two_round=two_round, bin_construct_sample_cnt=10)


@pytest.mark.parametrize("parameter", ["label_column", "weight_column", "group_column"])
def test_out_of_range_column_index_is_rejected(write_file, parameter):
    with expect_lightgbm_error(f"data.csv: {parameter} is 5, but the valid range is 0 to"):
        train_from_file(write_file(CSV_WITH_HEADER), header=True, **{parameter: 5})


def test_crlf_across_block_boundary_counts_as_one_line_ending(write_file):
    """With 7-byte rows, some CRLF spans a block boundary for every power-of-two block size."""
    path = write_file("1,2,3\r\n" * 300_000 + "1,x,3\r\n")
    with expect_lightgbm_error("line 300001, column 2"):
        train_from_file(path)


def test_two_round_loading_matches_one_round_after_first_batch(write_file, tmp_path):
    """Zeros in a column whose most frequent value is not zero must be stored at the correct row index."""
    path = write_file("".join(f"{i % 2},{i % 5 and 7},{' ' * 6000}{i % 3}\n" for i in range(3000)))
    assert serialize_dataset(path, tmp_path / "a", {"two_round": True}) == serialize_dataset(path, tmp_path / "b", {})


def test_linear_trees_from_file_include_zero_values(write_file):
    params = {"linear_tree": True}
    assert get_trees_text(train_from_file(write_file(format_table()), **params)) == get_trees_text(
        train_from_arrays(params=params)
    )


def test_boolean_labels_and_ignored_string_columns_are_parsed(write_file):
    rows = [f'{y > 0},"Doe, ""J"" {i}",{x:g}' for i, (y, x) in enumerate(zip(Y, X[:, 0], strict=True))]
    path = write_file("\n".join(["y,who,x", *rows]))
    model, array = train_from_file(path, header=True, ignore_column="name:who"), np.column_stack([0 * Y, X[:, 0]])
    assert get_trees_text(model) == get_trees_text(train_from_arrays(array, Y > 0))
    np.testing.assert_array_equal(model.predict(path, data_has_header=True), model.predict(array))


@pytest.mark.parametrize("two_round", [False, True])
def test_empty_rows_are_skipped_in_training_and_kept_in_prediction(write_file, two_round):
    path = write_file(insert_line(format_table(), 3, ",,,,") + ",,,,\n")
    model = train_from_file(path, two_round=two_round)
    assert get_trees_text(model) == get_trees_text(train_from_arrays())
    np.testing.assert_array_equal(model.predict(path), model.predict(np.insert(X, [2, len(X)], np.nan, axis=0)))


def test_init_model_and_refit_skip_empty_rows(write_file):
    path, base_model = write_file(insert_line(format_table(), 3, ",,,,")), train_from_arrays()
    from_file, from_array = (
        lgb.train(PARAMS, data, 2, init_model=base_model) for data in (lgb.Dataset(path), lgb.Dataset(X, Y))
    )
    assert get_trees_text(from_file) == get_trees_text(from_array)
    assert get_trees_text(base_model.refit(path, -Y)) == get_trees_text(base_model.refit(X, -Y))


def test_column_names_in_parameters_are_case_insensitive(write_file):
    path = write_file(CSV_WITH_HEADER.upper())
    model = train_from_file(path, header=True, label_column="name:y", ignore_column="name:unit_price,age")
    assert get_trees_text(model) == get_trees_text(train_from_file(path, header=True, ignore_column="0,1"))
    with expect_lightgbm_error('data.csv: Could not find label column "z" in the header "Y,AGE'):
        train_from_file(path, header=True, label_column="name:z")


def test_prediction_handles_files_without_label_or_header(write_file):
    model = train_from_arrays()
    rows = np.vstack([np.full(4, np.nan), X])
    np.testing.assert_array_equal(model.predict(write_file(format_table(rows))), model.predict(rows))
    with expect_lightgbm_error("line 1, column 5: this column is empty in every row"):
        model.predict(write_file(format_table(X).replace("\n", ",\n")))
    with expect_lightgbm_error("data.csv...number of features in data (2)"):
        model.predict(write_file(format_table(X[:, :3])))
    single_feature_model = train_from_arrays(X[:, 3:])
    np.testing.assert_array_equal(
        single_feature_model.predict(write_file('1\n""\n2\n\n')), single_feature_model.predict([[1], [np.nan], [2]])
    )
    with expect_lightgbm_error("line 2, column 1: the blank line"):
        single_feature_model.predict(write_file("1\n\n2\n"))


@pytest.mark.parametrize("options", [{"raw_score": True}, {"pred_leaf": True}, {"pred_contrib": True}])
def test_raw_leaf_and_contribution_predictions_from_file_match_array(write_file, options):
    model = train_from_arrays()
    for rows in (slice(None), slice(1, 2)):
        actual = model.predict(write_file(format_table(TABLE[rows])), **options)
        np.testing.assert_array_equal(actual, model.predict(X[rows], **options), strict=True)


def test_empty_last_column_is_feature_and_trailing_separator_is_tolerated(write_file):
    model = train_from_file(path := write_file(format_table().replace("\n", ",\n")))
    assert get_trees_text(model) == get_trees_text(train_from_arrays()) and model.num_feature() == 5
    expected = model.predict(np.column_stack([X, np.full(len(X), np.nan)]))
    np.testing.assert_array_equal(model.predict(path), expected)
    np.testing.assert_array_equal(model.predict(write_file(format_table(X), "new.csv")), expected)
    clean_path = write_file(format_table(), "clean.csv")
    assert (
        compute_validation_loss(path, clean_path)
        == compute_validation_loss(clean_path, path)
        == compute_validation_loss(clean_path, clean_path)
    )
    with expect_lightgbm_error("clean.csv, line 1, column 5: this column was empty in the training file"):
        model.predict(clean_path)


@pytest.mark.parametrize(
    ("sep", "ignored_value"),
    [(",", "Action|Comedy"), (",", "Mozilla/5.0 (X11; Linux)"), ("\t", "3,17"), (";", "a,b,c,d,e,f")],
)
@pytest.mark.parametrize("header", [False, True])
def test_ignored_column_does_not_affect_delimiter_detection(write_file, sep, ignored_value, header):
    content = format_table(sep=sep, missing="nan").replace("\n", f"{sep}{ignored_value}\n")
    path = write_file(sep.join([*NAMES, "note\n"]) * header + content)
    assert get_trees_text(train_from_file(path, header=header, ignore_column=4)) == get_trees_text(train_from_arrays())


def test_extra_validation_columns_are_ignored(write_file):
    clean_path = write_file(format_table(missing="nan"), "clean.csv")
    wider_path = write_file(format_table(missing="nan").replace("\n", ",7,some note\n"))
    assert compute_validation_loss(clean_path, wider_path) == compute_validation_loss(clean_path, clean_path)


def test_libsvm_header_is_matched_by_name(write_file):
    train_path = write_file(CSV_WITH_HEADER, "train.csv")
    model = train_from_file(train_path, header=True)
    reversed_path = write_file(",".join(["y", *NAMES[:0:-1]]) + "\n" + format_libsvm(TABLE[:, [0, 4, 3, 2, 1]]))
    np.testing.assert_array_equal(model.predict(reversed_path, data_has_header=True), model.predict(X))
    assert compute_validation_loss(train_path, reversed_path, header=True) == compute_validation_loss(
        train_path, train_path, header=True
    )


def test_line_length_and_json_nesting_limits_are_enforced(write_file, tmp_path):
    with (tmp_path / "long.csv").open("w") as file:
        file.writelines(["1," * 2**20] * 130)
    with expect_lightgbm_error("long.csv, line 1: the line is longer than the limit of 256 MiB"):
        train_from_file(tmp_path / "long.csv")
    with expect_lightgbm_error("forced.json...not valid JSON...nesting"):
        train_from_arrays(params={"forcedsplits_filename": write_file('{"left":' * 10**6, "forced.json")})


def test_columns_are_matched_by_name(write_file):
    train_path = write_file(CSV_WITH_HEADER, "train.csv")
    model = train_from_file(train_path, header=True)
    reordered_path = write_file(format_table(TABLE[:, ::-1], [name.upper() for name in NAMES[::-1]]))
    np.testing.assert_array_equal(model.predict(reordered_path, data_has_header=True), model.predict(X))
    for params in ({}, {"two_round": True}):
        assert compute_validation_loss(train_path, reordered_path, header=True, **params) == compute_validation_loss(
            train_path, train_path, header=True
        )
    narrow_path = write_file(format_table(TABLE[:, :-1], NAMES[:-1]))
    with expect_lightgbm_error('data.csv, line 1: no column is named "last"'):
        model.predict(narrow_path, data_has_header=True)
    with expect_lightgbm_error('data.csv, line 1: no column is named "last"'):
        compute_validation_loss(train_path, narrow_path, header=True)
    with expect_lightgbm_error("data.csv, line 1: there are 4 columns"):
        compute_validation_loss(write_file(format_table(), "train.csv"), write_file(format_table(TABLE[:, :-1])))


def test_cli_refits_continues_and_predicts_from_text_files(write_file, run_cli, tmp_path):
    write_file(format_table(names=NAMES, missing="nan"), "clean.csv")
    write_file(BOM + insert_line(format_table(names=NAMES, sep=";"), 9, ";;;;"))
    common_args = ["header=true", "num_trees=3", "num_threads=2"]
    run_cli(*common_args, "data=clean.csv", "output_model=first")
    for task in ("refit", "train"):
        for name in ("clean", "data"):
            run_cli(*common_args, f"task={task}", f"data={name}.csv", "input_model=first", f"output_model={name}")
        assert get_trees_text((tmp_path / "data").read_text()) == get_trees_text((tmp_path / "clean").read_text())
    continued = lgb.train({"verbosity": -1}, lgb.Dataset(X, Y), 3, init_model=tmp_path / "first")
    run_cli(*common_args, "task=predict", "data=clean.csv", "input_model=data", "output_result=out")
    np.testing.assert_allclose(np.loadtxt(tmp_path / "out"), continued.predict(X))

    write_file(insert_line(CSV_WITH_HEADER, 5, "1,2,3,4,x"))
    assert run_cli(
        *common_args, "task=predict", "data=data.csv", "input_model=first", "output_result=out", check=False
    ).returncode
    assert len(np.loadtxt(tmp_path / "out")) == len(X)
    write_file(format_table(TABLE[:, [0, 2, 1, 3, 4]], ["y", "unit price", "age", "score", "last"]))
    assert (
        "Keep the order"
        in run_cli(*common_args, "task=refit", "data=data.csv", "input_model=first", check=False).stderr
    )


SIDECAR_FILES = {
    "weight": ("weight", np.arange(120) % 4 + 0.5),
    "init": ("init_score", np.arange(120) / 2),
    "query": ("group", np.array([50, 30, 40])),
    "position": ("position", np.arange(120) % 3),
}


@pytest.mark.parametrize("suffix", SIDECAR_FILES)
def test_sidecar_files_are_parsed_and_checked_against_row_count(write_file, suffix):
    field, values = SIDECAR_FILES[suffix]
    lines = [f"{value:.1f}" for value in values]
    path = write_file(insert_line(format_table(), 4, ",,,,"))
    write_file(BOM + "\r\n".join([lines[0], "  ", f'"{lines[1]}"', f" {lines[2]} ,", *lines[3:]]), f"data.csv.{suffix}")
    actual = lgb.Dataset(path, params=PARAMS).construct().get_field(field)
    np.testing.assert_array_equal(np.diff(actual) if field == "group" else actual, values)

    write_file("\n".join([*lines, "1"]), f"data.csv.{suffix}")
    with expect_lightgbm_error(f"data.csv, line 4, column 1: the row is empty...data.csv.{suffix} covers 121 rows"):
        train_from_file(path)
    with expect_lightgbm_error(f"data.csv.{suffix} covers 121 rows, but the data has 120"):
        train_from_file(write_file(format_table()))


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("weight", "weight\n1\n", "line 1, column 1...no header"),
        ("weight", "1\n1,5\n", "line 2, column 2"),
        ("weight", "1\nnan\n", "line 2, column 1"),
        ("query", "60\n59.5\n", "line 2, column 1"),
        ("query", "130\n-10\n", "line 2, column 1"),
        ("init", "1\t2\t3\n1\t2\n", "line 2, column 3"),
    ],
)
def test_invalid_sidecar_file_error_reports_location(write_file, suffix, content, message):
    write_file(content, f"data.csv.{suffix}")
    with expect_lightgbm_error(f"data.csv.{suffix}, {message}"):
        train_from_file(write_file(format_table()))


def test_multiclass_init_score_file_is_parsed(write_file):
    scores = np.arange(60_000.0).reshape(-1, 3)
    write_file(format_table(scores), "data.csv.init")
    dataset = lgb.Dataset(write_file("0,1\n" * len(scores)), params=PARAMS | {"num_threads": 2}).construct()
    np.testing.assert_array_equal(dataset.get_field("init_score"), scores)


@pytest.mark.parametrize("two_round", [False, True])
@pytest.mark.parametrize("has_queries", [False, True])
def test_ranks_partition_rows_of_one_file(write_file, run_cli, tmp_path, has_queries, two_round):
    write_file(insert_line(format_table(), 4, ",,,,"))
    write_file("2\n" * 120, "data.csv.weight")
    if has_queries:
        write_file("10\n" * 12, "data.csv.query")
    with (
        socket.create_server(("127.0.0.1", 0)) as first_socket,
        socket.create_server(("127.0.0.1", 0)) as second_socket,
    ):
        ports = [first_socket.getsockname()[1], second_socket.getsockname()[1]]
    common_args = ["data=data.csv", "tree_learner=data", "num_machines=2", "num_trees=1", "num_threads=1", "time_out=1"]
    common_args += [f"two_round={two_round}", "machines=" + ",".join(f"127.0.0.1:{port}" for port in ports)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda port: run_cli(*common_args, f"local_listen_port={port}", f"output_model={port}"), ports))
    root = lgb.Booster(model_file=tmp_path / str(ports[0])).dump_model()["tree_info"][0]["tree_structure"]
    assert (root["internal_count"], root["internal_weight"]) == (120, 240)


def add_bom_and_crlf(content):
    return BOM + content.replace("\n", "\r\n")


def test_model_files_with_bom_and_crlf_load(write_file):
    model = train_from_arrays()
    content = add_bom_and_crlf(model.model_to_string())
    for loaded in (lgb.Booster(model_file=write_file(content, "model")), lgb.Booster(model_str=content)):
        np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_corrupt_tree_raises():
    """Trees are loaded in a parallel loop."""
    with expect_lightgbm_error('in tree 0, left_child has "%s'):
        lgb.Booster(model_str=train_from_arrays().model_to_string().replace("left_child=", "left_child=%s"))


def test_json_files_with_bom_and_crlf_load(write_file):
    splits = write_file(add_bom_and_crlf(json.dumps({"feature": 1, "threshold": 0.3, "left": {}}, indent=1)), "splits")
    bins = write_file(add_bom_and_crlf(json.dumps([{"feature": 1, "bin_upper_bound": [0.3]}], indent=1)), "bins")
    model = train_from_arrays(params={"forcedsplits_filename": splits, "forcedbins_filename": bins})
    roots = [tree["tree_structure"] for tree in model.dump_model()["tree_info"]]
    assert {(root["split_feature"], round(root["threshold"], 9)) for root in roots} == {(1, 0.3)}


@pytest.mark.parametrize(
    ("parameter", "content", "message"),
    [
        ("forcedsplits_filename", None, "No such file"),
        ("forcedsplits_filename", '{"feature": 0, "threshold": 1,}', "not valid JSON"),
        ("forcedsplits_filename", '{"feature": "age", "threshold": 1}', '"feature"'),
        ("forcedsplits_filename", '{"feature": 0, "threshold": 1, "left": {"feature": 1}}', 'root.left..."threshold"'),
        ("forcedsplits_filename", '{"feature": 0, "threshold": 1, "Left": {"feature": 1}}', '"Left"'),
        ("forcedbins_filename", None, "No such file"),
        ("forcedbins_filename", "", "not valid JSON"),
        ("forcedbins_filename", '{"feature": 0}', "list"),
        ("forcedbins_filename", '[{"feature": -1, "bin_upper_bound": [1]}]', 'entry 1..."feature"'),
        ("forcedbins_filename", '[{"feature": 4, "bin_upper_bound": [1]}]', "maximum feature index is 3"),
        ("forcedbins_filename", '[{"feature": 0, "bin_upper_bound": ["1"]}]', "bin_upper_bound"),
    ],
)
def test_invalid_json_file_error_reports_cause(write_file, tmp_path, parameter, content, message):
    path = tmp_path / "forced.json" if content is None else write_file(content, "forced.json")
    with expect_lightgbm_error("forced.json..." + message):
        train_from_arrays(params={parameter: path})


def test_training_continues_after_reset_with_missing_forced_splits_file(tmp_path):
    booster = lgb.Booster(PARAMS, lgb.Dataset(X, Y, params=PARAMS))
    with expect_lightgbm_error("absent.json"):
        booster.reset_parameter({"forcedsplits_filename": tmp_path / "absent.json"})
    for _ in range(4):
        booster.update()
    assert get_trees_text(booster) == get_trees_text(train_from_arrays())
