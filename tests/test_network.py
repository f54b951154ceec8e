"""Behavior of the ranks when a peer is killed, fails or runs an incompatible build."""

import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import lightgbm as lgb
import numpy as np
import pytest
from cluster import (
    BASE_PARAMS,
    CLI_PATH,
    SCREENING_PARAMS,
    TIMEOUT_SECONDS,
    make_table,
    split_into_shards,
    start_python_ranks,
    train_cli_ranks,
    train_with_states,
    write_csv,
)
from stock_ranks import start_stock_rank

from benchmarks.loopback import make_network_params, start_command_ranks

X, Y = make_table()
LONG_RUNNING_PARAMS = BASE_PARAMS | SCREENING_PARAMS | {"num_iterations": 10**6, "learning_rate": 1e-4, "verbosity": 1}


@pytest.fixture(scope="module")
def ranks():
    with start_python_ranks() as rank_pool:
        yield rank_pool


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(("tree_learner", "num_ranks"), [("data", 2), ("data", 3), ("voting", 3), ("feature", 4)])
def test_remaining_ranks_exit_when_rank_is_killed(tmp_path, tree_learner, num_ranks):
    # Enough columns that a message exceeds the socket buffer.
    wide_X = np.random.default_rng(0).normal(size=(2400, 150))
    params = LONG_RUNNING_PARAMS | {
        "data": write_csv(tmp_path / "all.csv", wide_X, wide_X[:, 0]),
        "tree_learner": tree_learner,
    }
    params["ema_fs_feature_rate"] = 0.9
    for rank in range(num_ranks):
        (tmp_path / f"model{rank}.txt").write_text("previous model")
    with start_command_ranks(CLI_PATH, tmp_path, [params] * num_ranks) as (*other_processes, killed_process):
        wait_until(lambda: "finished iteration 4" in (tmp_path / "log0.txt").read_text())
        killed_process.kill()
        deadline = time.monotonic() + 10
        assert [process.wait(deadline - time.monotonic()) for process in other_processes] == [255] * len(
            other_processes
        )
    for rank in range(num_ranks - 1):
        assert "disconnected" in (tmp_path / f"log{rank}.txt").read_text()
    assert {path.read_text() for path in tmp_path.glob("model*")} == {"previous model"}


def test_training_resumes_after_ranks_are_suspended(tmp_path):
    params = LONG_RUNNING_PARAMS | {
        "data": write_csv(tmp_path / "all.csv", X, Y),
        "tree_learner": "data",
        "num_iterations": 400,
    }
    with start_command_ranks(CLI_PATH, tmp_path, [params] * 2) as processes:
        wait_until(lambda: "finished iteration 1" in (tmp_path / "log0.txt").read_text())
        for signal_number in (signal.SIGSTOP, signal.SIGCONT):
            for process in processes:
                process.send_signal(signal_number)
                time.sleep(0.05)
        assert [process.wait(TIMEOUT_SECONDS) for process in processes] == [0, 0]


RETAINED_BOOSTERS = []


def train_and_retain_booster(params, X, y):
    """Only the rank that finishes calls free_network(). On the others, the library must close the connections."""
    iteration_count = params.pop("iteration_count")
    RETAINED_BOOSTERS.append(booster := lgb.Booster(BASE_PARAMS | params, lgb.Dataset(X, y)))
    for _ in range(iteration_count):
        booster.update()
    booster.free_network()


def test_connection_error_propagates_through_ranks_that_catch_it(ranks):
    rank_params = [{"iteration_count": 10}, {"iteration_count": 10}, {"iteration_count": 2}]
    *errors, exiting_rank_error = ranks.collect_errors(
        {"tree_learner": "data"}, split_into_shards(X, Y, 3), rank_params, train_and_retain_booster
    )
    assert exiting_rank_error == "None"
    assert all("disconnected" in error for error in errors)
    ranks.train({"tree_learner": "data"}, split_into_shards(X, Y, 3))


def test_stock_rank_is_rejected():
    first, second = ({"tree_learner": "data", "verbosity": -1} | network for network in make_network_params(2))
    with start_stock_rank(second, X, Y), pytest.raises(lgb.basic.LightGBMError, match="rank 1 runs another build"):
        train_with_states(first, X, Y)


def test_connection_closed_before_handshake_raises_and_releases_port():
    params = make_network_params(2)[1]
    address = ("127.0.0.1", params["local_listen_port"])

    def try_connect():
        with socket.socket() as client:
            return client.connect_ex(address) == 0

    with ThreadPoolExecutor(1) as pool:
        pool.submit(wait_until, try_connect)
        with pytest.raises(lgb.basic.LightGBMError, match="closed before it sent its rank"):
            train_with_states(params | {"tree_learner": "data"}, X, Y)
    socket.create_server(address).close()


def test_ports_are_immediately_reusable(tmp_path):
    params = {"data": write_csv(tmp_path / "all.csv", X, Y), "tree_learner": "data", "num_iterations": 1}
    rank_params = [params | network for network in make_network_params(3)]
    assert train_cli_ranks(tmp_path, rank_params) == train_cli_ranks(tmp_path, rank_params)
