import json
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from benchmarks import tables, trainers
from benchmarks.__main__ import main
from benchmarks.data import TableOptions, TableSource, find_sources, prepare_table
from benchmarks.job import Job
from benchmarks.measure import find_stopping_iteration, measure_quality, measure_speed
from benchmarks.processes import run_in_new_process
from benchmarks.report import compare_quality
from benchmarks.results import BASE_CURVE, TUNED_CURVE
from benchmarks.workloads import WORKLOADS, Workload


@pytest.fixture
def run_bench(tmp_path, capsys):
    """A function that runs the benchmark command and returns the captured output and all stored records."""

    def run_command(*args):
        results = tmp_path / "results.jsonl"
        main(["--threads=1", "--repeats=1", f"--cache={tmp_path / 'cache'}", f"--results={results}", *map(str, args)])
        return capsys.readouterr(), [json.loads(line) for line in results.read_text().splitlines()]

    return run_command


def test_speed_mode_interleaves_trainers_and_reuses_results(run_bench, tmp_path):
    args = ("-w", "cancer", "-t", "stock", "r0.3", "--repeats=2", "--set", "num_leaves=4")
    output, records = run_bench(*args)
    assert [record["version"] for record in records] == [lgb.__version__.partition("+")[0], lgb.__version__] * 2
    for record in records:
        assert 0 < record["binning"] < record["fit"] == pytest.approx(record["binning"] + record["train"])
    data = prepare_table("cancer", find_sources(None, TableOptions())["cancer"], tmp_path / "cache")
    model = lgb.LGBMClassifier(num_leaves=4, ema_fs_feature_rate=0.3, n_jobs=1, verbosity=-1).fit(
        *data.load_partition("train")
    )
    X, y = data.load_partition("test")
    assert records[1]["loss"] == pytest.approx(log_loss(y, model.predict_proba(X)))
    assert f"({records[1]['loss'] / records[0]['loss']:.2f})" in output.out

    assert run_bench(*args)[1] == records
    assert run_bench("--report", "--set", "num_leaves=4")[0].out == output.out
    assert [record["trainer"] for record in run_bench(*args, "--redo", "ours")[1][4:]] == ["r0.3"] * 2


def test_loss_ratio_of_identical_models_is_one(run_bench, tmp_path):
    deterministic_args = ("--set", "force_col_wise=true", "--set", "deterministic=true", "--set", "num_leaves=4")
    output, records = run_bench(
        "--quality", "-w", "cancer", "-t", "stock", "off", *deterministic_args, "--plot", tmp_path / "loss.png"
    )
    assert output.out.count("1.000 (worst: cancer, 1.000)") == 2
    assert len({record[BASE_CURVE]["losses"][-1] for record in records}) == 5
    for record in records:
        assert len(record[BASE_CURVE]["losses"]) == max(
            100, find_stopping_iteration(record[BASE_CURVE]["losses"]) or 400
        )
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")


def test_quality_report_shows_calibration_workloads_and_selected_fraction(run_bench):
    output, _ = run_bench("--quality", "-w", "pairs", "--rows=300", "-t", "stock", "r0.3", "--set", "num_leaves=2")
    assert "| pairs * " in output.out and output.out.count("| 30% ") == 1


def test_losses_mode_compares_with_screening_off_for_100_iterations(run_bench):
    output, records = run_bench("--losses", "-w", "cancer", "--splits=2", "--set", "num_leaves=2")
    assert [record["trainer"] for record in records] == ["off", "default"] * 2
    for record in records:
        assert len(record[BASE_CURVE]["losses"]) == 100
        assert len(record[TUNED_CURVE]["losses"]) == max(
            100, find_stopping_iteration(record[TUNED_CURVE]["losses"]) or 300
        )
    assert "Ratios are to off" in output.out
    assert "Time to quality" not in output.out


def test_compare_quality_on_synthetic_curves():
    def make_runs(losses, seconds_per_iteration):
        curve = {"losses": losses, "seconds": [seconds_per_iteration * (i + 1) for i in range(len(losses))]}
        return [{"run": 0, BASE_CURVE: curve, TUNED_CURVE: curve}]

    stock = make_runs([4, 3, 2, 1] + [2] * 96, 1)
    assert compare_quality(make_runs([2, 1.005] + [3] * 98, 0.5), stock) == ([1.5, 1.5, 1.005], 4, 0, 1)
    assert compare_quality(make_runs([1.2] * 100, 0.5), stock) == ([0.6, 0.6, 1.2], 1, 1, 1)
    # Early stopping triggers before the loss improves at iteration 32.
    assert compare_quality(make_runs([2] * 31 + [0.5] * 69, 1), stock).loss_ratios == [1, 0.25, 2]


def test_data_files_are_loaded_as_workloads(run_bench, tmp_path):
    rng = np.random.default_rng(0)
    data_directory = tmp_path / "data"
    data_directory.mkdir()
    table = pd.DataFrame({"x": rng.normal(size=300), "town": rng.choice(["Oslo", "Lima", "Pune", None], 300)})
    table.assign(sold=np.where(table.town == "Lima", "yes", "no")).to_csv(data_directory / "a.csv", index=False)
    table.assign(y=2 * table.x).to_parquet(data_directory / "b.parquet")
    np.savez(data_directory / "c.npz", X=table[["x"]], y=np.digitize(table.x, [-0.5, 0.5]) + 1)
    _, records = run_bench(
        "--data", data_directory, "--label", "y", "sold", "-w", "a", "b", "c", "-t", "off", "sklearn"
    )
    assert [record["workload"] for record in records] == list("aabbcc")
    assert all(record["loss"] < 0.3 and record["rows"] == 240 for record in records)
    _, records = run_bench("--data", data_directory, "--label", "sold", "--drop", "town", "-w", "a", "-t", "default")
    assert records[-1]["columns"] == 1 and records[-1]["loss"] > 0.3
    with pytest.raises(SystemExit, match=r"a\.csv has no column y"):
        run_bench("--data", data_directory, "-w", "a")


def test_splits_hold_out_every_row_once_and_table_is_cached(tmp_path):
    calls = []

    def make_table(rng):
        calls.append(rng)
        return tables.Table(np.arange(50.0)[:, None], np.arange(50))

    prepare_table("rows", TableSource(make_table, "1"), tmp_path)
    data = prepare_table("rows", TableSource(make_table, "1"), tmp_path)
    assert len(calls) == 1
    assert sorted(np.concatenate([data.load_partition("test", split_index)[1] for split_index in range(5)])) == list(
        range(50)
    )
    for split_index in range(5):
        X, y = data.load_partition("train", split_index)
        assert (X[:, 0] == y).all() and sorted([*y, *data.load_partition("test", split_index)[1]]) == list(range(50))


@pytest.mark.parametrize("name", ["rank", "quantile", "tweedie"])
def test_speed_and_quality_modes_report_equal_loss(tmp_path, name):
    def make_table(rng):
        table = tables.TABLES[name](rng)
        return table._replace(X=table.X[:1000, :10], y=table.y[:1000])

    job = Job(
        trainers.parse_trainer("off", {}), Workload(name), prepare_table(name, TableSource(make_table, ""), tmp_path), 1
    )
    curve = run_in_new_process(measure_quality, job, 0, True)[BASE_CURVE]
    assert run_in_new_process(measure_speed, job)["loss"] == pytest.approx(curve["losses"][99], rel=1e-5)


def test_peer_with_separate_environment_runs_in_its_interpreter(run_bench, monkeypatch, tmp_path):
    _, (expected,) = run_bench("-w", "cancer", "-t", "sklearn")
    python = tmp_path / ".venv-sklearn" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\ntouch "{tmp_path / "invoked"}"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(trainers, "ROOT", tmp_path)
    _, (_, actual) = run_bench("-w", "cancer", "-t", "sklearn", "--redo", "sklearn")
    assert (tmp_path / "invoked").exists()
    assert actual["loss"] == expected["loss"]


def test_every_workload_has_a_table():
    assert {workload.table for workload in WORKLOADS.values()} == set(tables.TABLES)


def test_workloads_give_equal_loss_with_stock_and_screening_off(run_bench):
    options = ("--rows=3000", "-t", "stock", "off", "--set", "n_estimators=3", "--set", "deterministic=true")
    losses = [
        record["loss"] for record in run_bench("-w", "classes", "words", "categories", "ranking", "folds", *options)[1]
    ]
    assert len(losses) == 10 and losses[::2] == pytest.approx(losses[1::2])


@pytest.mark.parametrize("learner", ["data", "linear"])
def test_learner_mode_measures_loss_and_network_traffic(run_bench, learner):
    options = ("--rows=2000", "-t", "stock", "off", "r0.3", "--set", "n_estimators=7")
    output, (stock, off, screened) = run_bench("--learner", learner, "-w", "tall", *options)
    assert stock["loss"] == pytest.approx(off["loss"], rel=0.002) and off["loss"] != screened["loss"]
    assert "[LightGBM]" not in output.out
    if learner == "data":
        assert 0.3 < screened["traffic"] / off["traffic"] < 0.35


def test_missing_fashion_mnist_is_skipped_with_package_name(run_bench, monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "FASHION_MNIST_DIRECTORY", tmp_path)
    output, records = run_bench("-w", "shirt", "cancer", "-t", "off")
    assert "dataset-fashion-mnist" in output.err
    assert [record["workload"] for record in records] == ["cancer"]


def test_import_library_rejects_this_build_as_stock(monkeypatch):
    monkeypatch.setattr("sys.path", [])
    with pytest.raises(RuntimeError, match="Expected stock"):
        trainers.import_library("stock")


@pytest.mark.parametrize(
    ("args", "expected_message"),
    [
        (["-w", "papr"], "Unknown workload papr"),
        (["-t", "fast"], "Unknown trainer fast"),
        (["--set", "goss"], "KEY=VALUE"),
        (["--report"], "no results"),
    ],
)
def test_invalid_argument_is_named_in_error(run_bench, args, expected_message):
    with pytest.raises(SystemExit, match=expected_message):
        run_bench(*args)
