"""Saving is atomic for concurrent readers and across crashes, and every write error is reported."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import datasets
import lightgbm as lgb
import numpy as np
import pytest
from lightgbm.basic import LightGBMError

X, Y = datasets.make_additive_table(2000, 6)
PARAMS = {"verbosity": -1, "num_threads": 1, "num_leaves": 200, "min_data_in_leaf": 2}
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.fixture(scope="module")
def boosters():
    return [lgb.train(PARAMS, lgb.Dataset(X, sign * Y), 12) for sign in (1, -1)]


def save_models_repeatedly(boosters, path, started_event, is_file_open):
    with open(path) if is_file_open else contextlib.nullcontext():
        started_event.set()
        while True:
            for booster in boosters:
                booster.save_model(path)


def kill_saves(boosters, path, kill_count, is_file_open=False):
    """Yield after each SIGKILL of a process that saves the boosters in turn."""
    context = multiprocessing.get_context("fork")
    for delay in np.random.default_rng(0).uniform(0, 0.02, kill_count):
        started_event = context.Event()
        process = context.Process(target=save_models_repeatedly, args=(boosters, path, started_event, is_file_open))
        process.start()
        try:
            assert started_event.wait(60)
            time.sleep(delay)
        finally:
            process.kill()
            process.join()
        yield


@contextlib.contextmanager
def load_model_concurrently(path):
    """Load the model repeatedly in a thread. Yields the set of the model texts that it has seen."""
    model_texts, is_done = set(), Event()

    def load_until_done():
        while not is_done.is_set():
            model_texts.add(lgb.Booster(model_file=path).model_to_string())

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(load_until_done)
        try:
            yield model_texts
        finally:
            is_done.set()
        reader.result()


def test_killed_saves_and_concurrent_reader_see_only_complete_models(tmp_path, boosters):
    boosters[0].save_model(path := tmp_path / "model.txt")
    expected = {booster.model_to_string() for booster in boosters}
    with load_model_concurrently(path) as loaded:
        texts_after_kills = {path.read_text() for _ in kill_saves(boosters, path, 200)}
    assert texts_after_kills == loaded == expected


def test_killed_first_save_leaves_no_file_or_complete_file(tmp_path, boosters):
    path, expected = tmp_path / "model.txt", {booster.model_to_string() for booster in boosters}
    for _ in kill_saves(boosters, path, 30):
        assert not path.exists() or path.read_text() in expected
        path.unlink(missing_ok=True)


def test_reader_in_saving_process_sees_only_complete_models(tmp_path, boosters):
    boosters[0].save_model(path := tmp_path / "model.txt")
    with load_model_concurrently(path) as loaded:
        for index in range(100):
            boosters[index % 2].save_model(path)
    assert loaded == {booster.model_to_string() for booster in boosters}


def test_killed_in_place_save_never_loads_partially_overwritten_model(tmp_path, boosters):
    boosters[0].save_model(path := tmp_path / "model.txt")
    inode, expected = path.stat().st_ino, {booster.model_to_string() for booster in boosters}
    for _ in kill_saves(boosters, path, 40, is_file_open=True):
        if path.read_text() not in expected:
            with pytest.raises(LightGBMError):
                lgb.Booster(model_file=path)
            assert expected & {staged.read_text() for staged in tmp_path.glob(".saving-*/model.txt")}
    assert path.stat().st_ino == inode


def test_spliced_model_is_rejected(boosters):
    first, second = (booster.model_to_string() for booster in boosters)
    for offset in range(first.index("Tree=0") + 100, min(first.index("Tree=11"), second.index("Tree=11")), 997):
        with pytest.raises(LightGBMError, match="truncated or corrupt"):
            lgb.Booster(model_str=first[:offset] + second[offset:])


def test_owner_mode_and_extended_attributes_are_preserved(tmp_path, boosters):
    boosters[0].save_model(path := tmp_path / "model.txt")
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    path.chmod(0o604)
    os.setxattr(path, "user.approved", b"yes")
    before = path.stat()
    boosters[1].save_model(path)
    after = path.stat()
    assert after.st_ino != before.st_ino
    assert (after.st_uid, after.st_gid, after.st_mode) == (before.st_uid, before.st_gid, before.st_mode)
    assert os.getxattr(path, "user.approved") == b"yes"
    assert os.listdir(tmp_path) == ["model.txt"]


def test_saving_to_dangling_symlink_creates_target(tmp_path, boosters):
    (link := tmp_path / "latest").symlink_to("v2.txt")
    boosters[0].save_model(link)
    assert link.is_symlink()
    assert (tmp_path / "v2.txt").read_text() == boosters[0].model_to_string()


def save_as_unprivileged_user(booster, directory):
    os.chdir(directory)
    if os.geteuid() == 0:
        os.seteuid(65534)
    with pytest.raises(LightGBMError, match="Permission denied"):
        booster.save_model("read_only.txt")
    booster.save_model("model.txt")


def test_save_in_read_only_directory_follows_file_permissions(tmp_path, boosters):
    for name, mode in (("model.txt", 0o666), ("read_only.txt", 0o444)):
        boosters[0].save_model(tmp_path / name)
        (tmp_path / name).chmod(mode)
    tmp_path.chmod(0o555)
    process = multiprocessing.get_context("fork").Process(
        target=save_as_unprivileged_user, args=(boosters[1], tmp_path)
    )
    process.start()
    process.join(60)
    tmp_path.chmod(0o755)
    assert process.exitcode == 0
    assert (tmp_path / "model.txt").read_text() == boosters[1].model_to_string()


FAILING_SYSCALL_SOURCE = """
#include <errno.h>
#include <sys/syscall.h>
#include <fcntl.h>
#include <unistd.h>
int CALL(int descriptor) {
  const int has_written = (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY && lseek(descriptor, 0, SEEK_CUR) > 0;
  const int status = syscall(NUMBER, descriptor);
  if (has_written) errno = EDQUOT;
  return has_written ? -1 : status;
}
"""


@pytest.mark.parametrize("syscall", ["fsync", "close"])
def test_deferred_write_error_is_reported_and_preserves_old_file(tmp_path, boosters, syscall):
    options = [f"-DCALL={syscall}", f"-DNUMBER=SYS_{syscall}", "-shared", "-fPIC", "-o", tmp_path / "failing.so"]
    subprocess.run(["cc", *options, "-xc", "-"], input=FAILING_SYSCALL_SOURCE, text=True, check=True)
    boosters[0].save_model(tmp_path / "old.txt")
    for name in ("old.txt", "new.txt"):
        script = f"import lightgbm; lightgbm.Booster(model_file='old.txt').save_model({name!r}, num_iteration=1)"
        environment = os.environ | {"LD_PRELOAD": str(tmp_path / "failing.so")}
        result = subprocess.run(
            [sys.executable, "-B", "-c", script], cwd=tmp_path, env=environment, capture_output=True
        )
        assert f"Cannot write model file {name}: Disk quota exceeded" in result.stderr.decode()
    assert (tmp_path / "old.txt").read_text() == boosters[0].model_to_string()


def test_prediction_and_converted_files_report_write_errors(tmp_path, run_cli, boosters):
    boosters[0].save_model(tmp_path / "model.txt")
    np.savetxt(tmp_path / "rows.csv", X[:10], delimiter=",")
    result = run_cli("task=predict", "input_model=model.txt", "data=rows.csv", "output_result=/dev/full", check=False)
    assert "Cannot write prediction file /dev/full: No space left" in result.stderr
    result = run_cli("task=convert_model", "input_model=model.txt", "convert_model=missing/model.cpp", check=False)
    assert "is not available for writes" in result.stderr


def test_failed_prediction_preserves_previous_output_file(tmp_path, run_cli, boosters):
    boosters[0].save_model(tmp_path / "model.txt")
    (tmp_path / "rows.csv").write_text("1,2,3,4,5,6\n" * 800_000 + "1,2,three,4,5,6\n")
    (tmp_path / "results.txt").write_text("earlier")
    assert run_cli(
        "task=predict", "input_model=model.txt", "data=rows.csv", "output_result=results.txt", check=False
    ).returncode
    assert (tmp_path / "results.txt").read_text() == "earlier"


def test_path_like_objects_are_accepted_as_file_names(tmp_path, boosters):
    class ModelPath:
        def __init__(self, name):
            self.name = name

        def __fspath__(self):
            return str(tmp_path / self.name)

    cv_booster = lgb.CVBooster()
    cv_booster.boosters.append(boosters[0].save_model(ModelPath("model.txt")))
    cv_booster.save_model(ModelPath("folds.json"))
    lgb.Dataset(X, Y, params=PARAMS).save_binary(ModelPath("data.bin"))
    assert sorted(os.listdir(tmp_path)) == ["data.bin", "folds.json", "model.txt"]
    assert lgb.Booster(model_file=ModelPath("model.txt")).num_trees() == 12
    assert lgb.train(PARAMS, lgb.Dataset(ModelPath("data.bin")), 1, init_model=ModelPath("model.txt")).num_trees() == 13
