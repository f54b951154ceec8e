"""Config files and arguments of the `lightgbm` command. A saved model lists the effective parameters."""

import re

import pytest

CONFIG = """num_trees = 3
# a comment
data = a.csv
header = true
metric = l1,l2
ignore_column = name:b,c
learning_rate = 0.25
min_data_in_leaf = 2
"""


@pytest.fixture
def train_with_config(run_cli, tmp_path):
    (tmp_path / "a.csv").write_text("y,a,b,c\n" + "".join(f"{i % 7},{i},{i % 7},{i % 2}\n" for i in range(40)))

    def run_training(config, *args, key="config", check=True):
        (tmp_path / "train.conf").write_bytes(config.encode() if isinstance(config, str) else config)
        result = run_cli(f"{key}=train.conf", *args, check=check)
        return (tmp_path / "LightGBM_model.txt").read_text() if check else result

    return run_training


FORMAT_VARIANTS = {
    "bom": "\ufeff" + CONFIG,
    "crlf": CONFIG.replace("\n", "\r\n"),
    "cr": CONFIG.replace("\n", "\r"),
    "no final newline": CONFIG.strip(),
    "key case": re.sub(r"(?m)^\w+", lambda key: key[0].title(), CONFIG),
    "no-break spaces": CONFIG.replace(" ", "\xa0"),
    "indented": CONFIG.replace("\n", " \n\t"),
    "comments after values": CONFIG.replace("\n", " # it's = this\n"),
    "quotes": re.sub(r"= (.*)", r'= "\1"', CONFIG),
    "typographic quotes": re.sub(r"= (.*)", r"= “\1”", CONFIG),
    "spaces in lists": CONFIG.replace(",", ", "),
    "ini": "[train]\n; num_trees = 9\n" + CONFIG,
}


@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
def test_config_format_variants_give_same_model(train_with_config, variant):
    model = train_with_config(FORMAT_VARIANTS[variant])
    for line in ("num_iterations: 3", "metric: l1,l2", "ignore_column: name:b,c", "min_data_in_leaf: 2"):
        assert f"[{line}]" in model
    assert model == train_with_config(CONFIG)


@pytest.mark.parametrize("key", ["config_file", "Config"])
def test_config_key_accepts_aliases(train_with_config, key):
    assert "[num_iterations: 3]" in train_with_config(CONFIG, key=key)


@pytest.mark.parametrize("argument_key", ["num_trees", "N_Estimators", "num_boost_round"])
@pytest.mark.parametrize("file_key", ["num_trees", "num_iterations"])
def test_arguments_override_config_file_under_any_alias(train_with_config, argument_key, file_key):
    assert "[num_iterations: 2]" in train_with_config(CONFIG.replace("num_trees", file_key), f"{argument_key}=2")


def test_quoted_values_preserve_case_and_special_characters(train_with_config, tmp_path):
    (tmp_path / "a.csv").rename(tmp_path / "Day=1 #2, b.csv")
    assert "[data: Day=1 #2, b.csv]" in train_with_config(CONFIG.replace("a.csv", '"Day=1 #2, b.csv" # the data'))


def test_screening_keys_are_case_insensitive(train_with_config):
    assert "[ema_fs_feature_rate: 0.5]" in train_with_config("\ufeffEMA_FS_Feature_Rate = 0.5\n" + CONFIG)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("num_leaves: 5", 'column 1: "num_leaves: 5" is not of the form key=value'),
        ("  is_unbalance", "column 3"),
        ("num leaves = 5", "column 1"),
        ("= 5", "column 1"),
        ("num_leaves = 5 max_depth = 2", "column 14: num_leaves should be an integer"),
        ("lambda_l1 = 0,5", "column 13: lambda_l1 should be a number"),
        ("extra_trees = yes", "column 15: extra_trees should be true or false"),
    ],
)
def test_invalid_line_error_reports_line_and_column(train_with_config, line, message):
    result = train_with_config((CONFIG + line).replace("\n", "\r\n"), "verbosity=-1", check=False)
    assert result.returncode != 0
    assert f"train.conf, line 9, {message}" in result.stderr


def test_utf16_config_error_names_encoding(train_with_config):
    assert "UTF-16" in train_with_config(CONFIG.encode("utf-16"), check=False).stderr


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("config=absent.conf", "config file absent.conf: No such file"),
        ("config=.", "config file .: Is a directory"),
        ("train.conf", 'Argument 2: "train.conf" is not of the form key=value'),
    ],
)
def test_unreadable_config_error_reports_cause(train_with_config, run_cli, argument, message):
    result = run_cli("data=a.csv", argument, "header=true", check=False)
    assert result.returncode != 0
    assert message in result.stderr


def test_large_num_class_avoids_quadratic_allocation_and_is_bounded(run_cli):
    for class_count, message in ((10**6, "No training/prediction data"), (2**31 - 1, "at most 1,048,576")):
        assert message in run_cli("objective=multiclass", f"num_class={class_count}", check=False).stderr
