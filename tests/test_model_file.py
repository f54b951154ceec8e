"""Saving preserves the same file metadata as an in-place write, and never corrupts the existing file."""

import contextlib
import fcntl
import os
import re
import resource
import signal
import struct
import subprocess
import sys
import tempfile

import lightgbm as lgb
import pandas as pd
import pytest
from cluster import BASE_PARAMS, CLI_PATH, TIMEOUT_SECONDS, make_table, write_csv

X, Y = make_table(500)


@pytest.fixture(scope="module")
def booster():
    return lgb.train(BASE_PARAMS, lgb.Dataset(X, Y))


@pytest.mark.parametrize("sigxfsz_handler", [signal.SIG_DFL, signal.SIG_IGN], ids=["killed", "write fails"])
def test_interrupted_save_preserves_previous_model(tmp_path, sigxfsz_handler):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, sigxfsz_handler)

    (tmp_path / "model.txt").write_text("previous model")
    command = [CLI_PATH, f"data={write_csv(tmp_path / 'all.csv', X, Y)}", "output_model=model.txt", "num_iterations=2"]
    result = subprocess.run(
        command, cwd=tmp_path, capture_output=True, timeout=TIMEOUT_SECONDS, preexec_fn=limit_file_size
    )
    assert (tmp_path / "model.txt").read_text() == "previous model"
    if sigxfsz_handler == signal.SIG_DFL:
        assert result.returncode == -signal.SIGXFSZ
    else:
        assert b"Cannot write model file model.txt" in result.stderr
        assert sorted(os.listdir(tmp_path)) == ["all.csv", "model.txt"]


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
def test_links_and_permissions_are_preserved(tmp_path, booster, create_link):
    target = tmp_path / "model.txt"
    target.write_text("previous model")
    target.chmod(0o640)
    create_link(target, tmp_path / "latest.txt")
    booster.save_model(tmp_path / "latest.txt")
    assert target.read_text() == booster.model_to_string()
    assert target.stat().st_mode & 0o777 == 0o640


def test_open_handles_and_locks_remain_valid_after_save(tmp_path, booster):
    with tempfile.NamedTemporaryFile("r", dir=tmp_path) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        for iteration_count in (2, 8, 3):
            booster.save_model(file.name, num_iteration=iteration_count)
            file.seek(0)
            assert file.read() == booster.model_to_string(iteration_count)
        with open(file.name) as other_file, pytest.raises(BlockingIOError):
            fcntl.flock(other_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert len(os.listdir(tmp_path)) == 1


def test_acl_is_preserved(tmp_path, booster):
    booster.save_model(path := tmp_path / "model.txt")
    undefined_id = 2**32 - 1
    entries = [(1, 6, undefined_id), (2, 4, 1234), (4, 0, undefined_id), (16, 4, undefined_id), (32, 0, undefined_id)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr(path, "system.posix_acl_access", acl)
    booster.save_model(path)
    assert os.getxattr(path, "system.posix_acl_access") == acl


@pytest.mark.parametrize(
    "save_expression", ["lgb.train({}, data).save_model", "data.save_binary", "lgb.CVBooster().save_model"]
)
def test_failed_python_save_preserves_previous_file(tmp_path, save_expression):
    script = f"""
import lightgbm as lgb, numpy as np, resource, signal
data = lgb.Dataset(np.random.rand(500, 3), np.random.rand(500)).construct()
save = {save_expression}
save("file")
before = open("file", "rb").read()
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - 5, len(before) - 5))
try:
    save("file")
except lgb.basic.LightGBMError:
    print("preserved", open("file", "rb").read() == before)
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).endswith(b"preserved True\n")


def test_saving_to_stdout_appends_to_redirected_log(tmp_path):
    command = [
        CLI_PATH,
        f"data={write_csv(tmp_path / 'all.csv', X, Y)}",
        "output_model=/dev/stdout",
        "num_iterations=2",
    ]
    with (tmp_path / "log").open("w") as log:
        subprocess.run(command, cwd=tmp_path, stdout=log, check=True, timeout=TIMEOUT_SECONDS)
    assert re.search("Started training.*end of parameters.*Finished training", (tmp_path / "log").read_text(), re.S)


def test_model_truncated_at_any_byte_is_rejected_or_loads_all_trees():
    frame = pd.DataFrame({"shop": pd.Categorical(X[:, 0]), "x": X[:, 1]})
    booster = lgb.train(BASE_PARAMS | {"num_iterations": 2, "num_leaves": 3}, lgb.Dataset(frame, Y))
    model_text, loaded = booster.model_to_string(), []
    for length in range(len(model_text)):
        with contextlib.suppress(lgb.basic.LightGBMError):
            loaded.append((length, lgb.Booster(model_str=model_text[:length]).num_trees()))
    assert {tree_count for _, tree_count in loaded} == {2}
    # Truncation between two sections is indistinguishable from a model saved without the later sections.
    for section, end in (("[boosting", "end of parameters"), ("andas_categorical", "]]")):
        assert not [
            length for length, _ in loaded if model_text.index(section) <= length < model_text.rindex(end) + len(end)
        ]


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"left_child=\S+", "left_child=0", "two parents"),
        (r"split_feature=\S+", "split_feature=48", "split_feature has"),
        (r"decision_type=\S+", "decision_type=1", "threshold has"),
        (r"num_leaves=8", "num_leaves=9", "has 8 values, expected 9"),
        (r"num_class=1", "num_class=0", "num_class"),
        (r"(?s)Tree=3.*?\n\n\n", "", "it has 7 trees, but tree_sizes lists 8"),
    ],
)
def test_corrupt_model_is_rejected(booster, pattern, replacement, message):
    with pytest.raises(lgb.basic.LightGBMError, match=message):
        lgb.Booster(model_str=re.sub(pattern, replacement, booster.model_to_string(), count=1))


def test_model_can_be_saved_to_pipe(tmp_path, run_cli):
    result = run_cli(f"data={write_csv(tmp_path / 'all.csv', X, Y)}", "output_model=/dev/stdout", "num_iterations=2")
    assert "end of trees" in result.stdout


def test_missing_output_directory_is_reported(tmp_path, booster):
    with pytest.raises(lgb.basic.LightGBMError, match=r"model\.txt is not available for writes: No such file"):
        booster.save_model(tmp_path / "missing" / "model.txt")
