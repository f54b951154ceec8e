import io
import subprocess
import sys
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from lightgbm.ema_fs import Comparison, compare
from lightgbm.ema_fs._command import main
from lightgbm.ema_fs._tables import read_table
from matplotlib.figure import Figure
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, StratifiedKFold, TimeSeriesSplit
from stock_worker import STOCK_DIRECTORY

PARAMS = {"num_leaves": 4, "num_threads": 1, "num_iterations": 12, "force_col_wise": True}

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 12))
signal = X[:, 0] + X[:, 1] + X[:, 2]
y = (signal > 0).astype(int)
frame = pd.DataFrame(X).add_prefix("x").assign(town=rng.choice(["Oslo", "Lima", "Pune", None], 300))


def run_comparison(params=(), X=X, y=y, **options):
    return compare(PARAMS | dict(params), X, y, **{"splits": 1, "feature_fractions": []} | options)


def test_variant_loss_equals_direct_training():
    screened_params = {"ema_fs_feature_rate": 0.2, "colsample_bytree": 0.9}
    weight = 1 + np.arange(300) % 3
    comparison = run_comparison(screened_params, splits=2, feature_fractions=[0.3], weight=weight)
    variants = {
        "unscreened": {"feature_fraction": 0.9},
        "screened": screened_params,
        "feature_fraction=0.3": {"feature_fraction": 0.3},
    }
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    assert list(comparison.runs.variant) == list(variants) * 2
    for run in comparison.runs.itertuples():
        train, valid = folds[run.split]
        params = PARAMS | variants[run.variant] | {"objective": "binary", "verbosity": -1}
        booster = lgb.train(params, lgb.Dataset(X[train], y[train], weight=weight[train]))
        assert run.final == pytest.approx(log_loss(y[valid], booster.predict(X[valid]), sample_weight=weight[valid]))
    final_losses = comparison.runs.pivot(index="split", columns="variant", values="final")
    ratios = final_losses.screened / final_losses.unscreened
    assert f"{ratios.mean():.3f} ±{ratios.std():.3f}" in str(comparison)
    lines, names = comparison.plot(Figure().add_subplot()).get_legend_handles_labels()
    assert [line.get_ydata()[-1] for line in lines] == pytest.approx(list(final_losses[names].mean()))


@pytest.mark.parametrize(
    ("label", "options", "objective", "metric"),
    [
        (np.where(y, "yes", "no"), {}, "binary", "binary_logloss"),
        (np.digitize(signal, [-1, 1]) * 10 + 5, {}, "multiclass", "multi_logloss"),
        (signal, {}, "regression", "l2"),
        (y, {"group": [10, 20] * 10}, "lambdarank", "ndcg@1"),
    ],
)
def test_objective_is_inferred_from_labels(label, options, objective, metric):
    comparison = run_comparison(y=label, **options)
    assert (comparison.objective, comparison.metric) == (objective, metric)


def test_custom_objective_metric_and_early_stopping():
    def compute_l2_gradients(predictions, dataset):
        return predictions - dataset.get_label(), np.ones_like(predictions)

    params = {
        "application": compute_l2_gradients,
        "metric": ["auc", "l2"],
        "early_stopping_round": 3,
        "first_metric_only": True,
    }
    comparison = run_comparison(params | {"num_iterations": 200, "learning_rate": 1})
    values = comparison.curves["unscreened"][0].values
    assert (comparison.objective, comparison.metric) == ("compute_l2_gradients", "auc")
    assert comparison.runs.final[0] == comparison.runs.best[0] == max(values) == values[-4]


@pytest.mark.parametrize("convert", [scipy.sparse.coo_matrix, pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
def test_loss_is_independent_of_input_type(convert):
    assert list(run_comparison(X=convert(X)).runs.final) == pytest.approx(list(run_comparison().runs.final))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_string_column_with_special_characters_in_name_is_used(convert):
    data = convert(frame.rename(columns={"town": 'town, "home" [1]'}))
    assert run_comparison({"metric": "binary_error"}, data, frame.town == "Lima").runs.final.max() == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": y[1:]}, "X has 300 rows, but y covers 299"),
        ({"group": [10]}, "group covers 10"),
        ({"y": np.r_[y[1:], np.nan]}, "missing in 1 of 300 rows, first at row 299"),
        ({"y": np.zeros(300)}, "1 distinct"),
        ({"params": {"objective": "l1"}, "y": np.where(y, "a", "b")}, "requires numeric labels"),
        ({"params": {"metric": "None"}}, "requires a metric"),
        ({"params": {"ema_fs_rate": 0.3}}, "ema_fs_feature_rate"),
        ({"categorical_feature": ["city"]}, "city"),
        ({"splits": 0}, "splits"),
        ({"params": {"num_leafs": 5}}, "Unknown parameter num_leafs. Did you mean num_leaf"),
        ({"split_by": [1, 2]}, "split_by covers 2"),
        ({"splits": GroupKFold(2), "split_by": np.arange(300), "group": [100] * 3}, "query has rows in both"),
        ({"X": frame, "valid_set": (frame.drop(columns="x1"), y)}, "'x1' is in only one"),
        ({"stock_python": "no such python"}, "is not an executable"),
        ({"stock_python": sys.executable}, "not a stock release"),
    ],
)
def test_invalid_argument_raises_descriptive_error(arguments, message):
    with pytest.raises((ValueError, lgb.basic.LightGBMError), match=message):
        run_comparison(**arguments)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_bar_is_shown_only_on_terminal(monkeypatch, is_terminal):
    class FakeStderr(io.StringIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setattr("sys.stderr", FakeStderr())
    run_comparison()
    assert ("0/2" in sys.stderr.getvalue()) == is_terminal


PARAM_OPTIONS = [f"--set={key}={value}" for key, value in PARAMS.items()]


@pytest.mark.parametrize("file_name", ["data.csv", "data.parquet"])
def test_command_output_matches_compare(tmp_path, file_name):
    data = frame.assign(sold=np.where(y, "yes", "no"), x3=frame.x3.where(frame.x3 < 1), note="free text")
    (data.to_csv if file_name.endswith("csv") else data.to_parquet)(tmp_path / file_name)
    executable = Path(sys.executable).with_name("lightgbm-compare")
    command = [executable, file_name, "--label=sold", "--drop=note", "--plot=a.png"]
    output = subprocess.check_output([*command, *PARAM_OPTIONS], cwd=tmp_path, text=True)
    assert "300 rows, 13 features" in output
    assert "Categorical: town (3 values)" in output
    for mean, std in compare(PARAMS, data.drop(columns=["sold", "note"]), y).summary().final.to_numpy():
        assert f"{mean:.4g} ±{std:.2g}" in output
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_command_groups_rows_by_query(tmp_path, capsys):
    data = pd.DataFrame(X).add_prefix("x").assign(y=y, query=[f"q{row % 30:02}" for row in range(300)])
    data.to_csv(tmp_path / "data.csv")
    main([str(tmp_path / "data.csv"), "--label=y", "--query=query", "--set=eval_at=5", *PARAM_OPTIONS])
    order = np.argsort(np.arange(300) % 30, kind="stable")
    mean, std = compare(PARAMS | {"eval_at": 5}, X[order], y[order], group=[10] * 30).summary().final.iloc[0]
    assert f"{mean:.4g} ±{std:.2g}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "message"),
    [("x,Sold\n1,0\n", "no column 'sold'.*'Sold'"), ("x,sold\n1,0\n\n2,\n", "first at line 4"), (None, "No such file")],
)
def test_command_exits_with_descriptive_error(tmp_path, content, message):
    if content:
        (tmp_path / "data.csv").write_text(content)
    with pytest.raises(SystemExit, match=message):
        main([str(tmp_path / "data.csv"), "--label=sold"])


@pytest.mark.parametrize(
    ("content", "string_columns", "expected"),
    [
        ("x;note\n" + "0;a\n" * 100 + "2,5;a\n", [], [0] * 100 + [2.5]),
        ("x;note\n0.5;a\n1.5;1,5\n2.5;b\n", [], [0.5, 1.5, 2.5]),
        ("x;note\n0.5;1,2\n1;1,3\n", ["note"], [0.5, 1]),
        ('name;x\nb;1\n"two\nlines";2,5\n', [], [1, 2.5]),
        ("sep=;\nx;note\n1,5;a\n", [], [1.5]),
    ],
    ids=["comma after 100 rows", "comma in a category", "comma in string_columns", "multiline fields", "sep line"],
)
def test_decimal_separator_is_detected(tmp_path, content, string_columns, expected):
    (tmp_path / "data.csv").write_text(content)
    assert list(read_table(tmp_path / "data.csv", string_columns=string_columns).x) == expected


def compute_expected_loss(train, valid):
    booster = lgb.train(PARAMS | {"objective": "binary", "verbosity": -1}, lgb.Dataset(X[train], y[train]))
    return pytest.approx(log_loss(y[valid], booster.predict(X[valid])))


def get_unscreened_losses(comparison):
    return list(comparison.runs.query("variant == 'unscreened'").final)


def test_splitter_and_valid_set_determine_validation_rows():
    for splitter, groups in ((TimeSeriesSplit(2), None), (GroupKFold(2), np.arange(300) % 7)):
        expected = [compute_expected_loss(*rows) for rows in splitter.split(X, y, groups)]
        assert get_unscreened_losses(run_comparison(splits=splitter, split_by=groups)) == expected
    X_train, X_valid = pd.DataFrame(X[:200]), pd.DataFrame(X[200:]).iloc[:, ::-1]
    comparison = run_comparison(X=X_train, y=y[:200], valid_set=(X_valid, y[200:]))
    assert get_unscreened_losses(comparison) == [compute_expected_loss(np.s_[:200], np.s_[200:])]


def test_default_early_stopping_reports_best_iteration_and_selected_fraction():
    params = {"num_threads": 1, "learning_rate": 0.5, "ema_fs_feature_rate": 0.25, "ema_fs_warmup_trees": 0}
    comparison = compare(params, X, y ^ (np.arange(300) % 4 == 0), splits=1, feature_fractions=[])
    for run in comparison.runs.itertuples():
        values = comparison.curves[run.variant][0].values
        assert run.rounds == np.argmin(values) + 1 == len(values) - 30
    assert list(comparison.runs.kept) == [1, 0.25]
    assert "25%" in str(comparison)


@pytest.mark.parametrize(
    "data", [frame.astype({"town": "category"}), scipy.sparse.csr_matrix(X)], ids=["frame", "sparse"]
)
def test_stock_variant_matches_unscreened_loss(tmp_path, data):
    python = tmp_path / "stock python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{STOCK_DIRECTORY}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o700)
    comparison = run_comparison(
        X=data, y=y ^ (frame.town == "Lima"), stock_python=python, weight=1 + np.arange(300) % 2
    )
    final_losses = comparison.runs.set_index("variant").final
    assert final_losses["stock"] == pytest.approx(final_losses["unscreened"])


@pytest.mark.parametrize(
    ("seconds", "final_losses", "expected"),
    [
        ([1, 3], [0.49, 0.53], "Use ema_fs_enable=true: it is 2.5x as fast as unscreened, with no change in loss"),
        ([1, 3], [0.45, 0.45], "Use ema_fs_enable=true: it is 2.5x as fast as unscreened, with a 10.0% lower loss"),
        (
            [1, 3],
            [0.51, 0.51],
            "Leave screening off unless training time has priority: screening is 2.5x as fast, but its",
        ),
        ([1, 3], [0.45, 0.65], "Run more splits"),
        ([1, 7], [0.5, 0.5], "Leave screening off: it is not clearly faster"),
    ],
)
def test_advice_accounts_for_standard_deviation(seconds, final_losses, expected):
    runs = pd.DataFrame({"variant": np.repeat(["unscreened", "screened"], 2), "split": [0, 1] * 2})
    runs = runs.assign(seconds=[4, 6, *seconds], final=[0.5, 0.5, *final_losses], best=0)
    assert str(Comparison("binary", "binary_logloss", runs, {})).splitlines()[-1].startswith(expected)


def test_command_selects_validation_rows_by_time_group_or_file(tmp_path, capsys):
    day = np.arange(300)[::-1] // 20
    data = pd.DataFrame(X).add_prefix("x").assign(y=y, date=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"))
    for name, rows in (("all", data), ("old", data[day < 12]), ("new", data[day >= 12])):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)

    def run_command(name, *options):
        main([str(tmp_path / f"{name}.csv"), "--label=y", "--splits=1", *options, *PARAM_OPTIONS])
        row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("unscreened"))
        _, _, _, loss, *_ = row.split()
        return float(loss)

    expected_time_loss = pytest.approx(compute_expected_loss(day < 12, day >= 12).expected, rel=1e-3)
    assert run_command("all", "--time=date") == expected_time_loss
    assert run_command("old", "--drop=date", f"--valid={tmp_path / 'new.csv'}") == expected_time_loss
    expected_group_loss = get_unscreened_losses(run_comparison(split_by=14 - day))[0]
    assert run_command("all", "--group=date") == pytest.approx(expected_group_loss, rel=1e-3)
