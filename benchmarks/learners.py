"""Measure training time, loss and network traffic of the non-default tree learners, on a binary workload."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from sklearn.metrics import log_loss

from .data import CachedTable
from .job import Job
from .loopback import DASK_OPTIONS, make_network_params, run_command_ranks
from .measure import measure_speed, record_binning_end_times
from .processes import run_in_new_process
from .results import Record
from .trainers import ROOT, get_lightgbm_params, import_library

NUM_RANKS = 2
SOCKET_LEARNERS = ("data", "voting", "feature")
TIMEOUT_SECONDS = 3600

_binning_end_times: list[float] = []  # of the current Dask worker


def _write_shards(data: CachedTable) -> list[CachedTable]:
    return [
        data.copy_subset(slice(rank, None, NUM_RANKS), data.directory / f"shard{rank}") for rank in range(NUM_RANKS)
    ]


def _call_without_stdout(function: Callable[..., Record], *args: Any) -> Record:
    """Discard standard output, to which ranks log before they parse `verbosity`, and call `function`."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return function(*args)


def _measure_single_process(params: dict[str, Any], job: Job) -> Record:
    return run_in_new_process(_call_without_stdout, measure_speed, job.override_params(params))


def _measure_opencl(job: Job) -> Record:
    _measure_single_process({"device_type": "gpu", "n_estimators": 10}, job)  # populates the kernel cache
    return _measure_single_process({"device_type": "gpu"}, job)


def _measure_python_ranks(learner: str, job: Job) -> Record:
    rank_jobs = [replace(job, data=shard, num_threads=1) for shard in _write_shards(job.data)]
    with ThreadPoolExecutor(NUM_RANKS) as pool:
        futures = [
            pool.submit(_measure_single_process, {"tree_learner": learner} | network_params, rank_job)
            for network_params, rank_job in zip(make_network_params(NUM_RANKS), rank_jobs, strict=True)
        ]
    # The training time of a rank that finishes binning early includes its wait for the other ranks.
    return min((future.result() for future in futures), key=lambda record: record["train"])


def _instrument_dask_worker(library: str) -> None:
    record_binning_end_times(import_library(library).Dataset, _binning_end_times)


def _get_binning_end_time() -> float:
    return _binning_end_times[0]


def _measure_dask(job: Job) -> Record:
    import dask.array as da
    from distributed import Client, LocalCluster

    trainer, data = job.trainer, job.data
    library = import_library(trainer.library)
    warnings.filterwarnings("ignore", "Parameter n_jobs will be ignored")
    with LocalCluster(n_workers=NUM_RANKS, **DASK_OPTIONS) as cluster, Client(cluster) as client:
        client.run(_instrument_dask_worker, trainer.library)
        shards = (shard.load_partition("train") for shard in _write_shards(data))
        scattered_shards = [
            [da.from_delayed(client.scatter(array, workers=[worker]), array.shape, array.dtype) for array in shard]
            for worker, shard in zip(client.nthreads(), shards, strict=True)
        ]
        X, y = map(da.concatenate, zip(*scattered_shards, strict=True))
        estimator = library.DaskLGBMClassifier(client=client, **get_lightgbm_params(job)).fit(X, y)
        end_time = perf_counter()  # a system-wide clock, so comparable across processes
        train_seconds = end_time - max(client.run(_get_binning_end_time).values())
    X, y = data.load_partition("test")
    return {"train": train_seconds, "loss": log_loss(y, estimator.to_local().predict_proba(X))}


def _prepare_cli(library: str) -> Path:
    """Return the `lightgbm` executable. The official wheel has none, so stock's is built from the pinned release."""
    if library == "ours":
        return Path(sys.executable).with_name("lightgbm")
    release = f"lightgbm-{import_library('ours').__version__.partition('+')[0]}"
    source_root = ROOT / "build" / "stock-cli" / release
    if not (source_root / "lightgbm").is_file():
        print("Building the stock LightGBM CLI. This takes a few minutes, on the first run only.", file=sys.stderr)
        shutil.unpack_archive(ROOT / "LightGBM" / f"{release}.tar.gz", source_root.parent)
        shutil.rmtree(source_root / "lightgbm")  # the Python package has the same path as the executable
        cmake = Path(sys.executable).with_name("cmake")
        for step in (["-B", "build", "-DCMAKE_BUILD_TYPE=Release"], ["--build", "build", "-t", "lightgbm", "-j2"]):
            subprocess.run([cmake, *step], cwd=source_root, check=True, stdout=subprocess.DEVNULL)
    return source_root / "lightgbm"


def _train_with_cli(library: str, data: CachedTable, params: dict[str, Any]) -> list[str]:
    """Train on NUM_RANKS ranks and return their logs."""
    binary_path = data.directory / "train.bin"
    if not binary_path.exists():
        lightgbm = import_library("ours")
        lightgbm.Dataset(*data.load_partition("train"), params={"verbosity": -1}).save_binary(binary_path)
    params = params | {"data": binary_path.name, "objective": "binary"}
    return run_command_ranks(_prepare_cli(library), data.directory, [params] * NUM_RANKS, TIMEOUT_SECONDS)


def _measure_feature_parallel(job: Job) -> Record:
    # Stock drops features after every tree unless it resamples the columns. This fraction resamples all of them.
    workaround = {"feature_fraction": 0.999999} if job.trainer.library == "stock" else {}
    log, *_ = _train_with_cli(job.trainer.library, job.data, workaround | job.params | {"tree_learner": "feature"})
    X, y = job.data.load_partition("test")
    predictions = import_library("ours").Booster(model_file=job.data.directory / "model0.txt").predict(X)
    return {"train": float(re.findall(r"(\S+) seconds elapsed", log)[-1]), "loss": log_loss(y, predictions)}


def _measure_bytes_per_tree(learner: str, job: Job, num_warmup_trees: int = 5, num_trees: int = 10) -> float:
    """Return the bytes that all ranks send per tree after the warm-up, from the difference between two runs."""

    def count_bytes_sent(num_iterations: int) -> int:
        logs = _train_with_cli("ours", job.data, job.params | {"tree_learner": learner, "n_estimators": num_iterations})
        return sum(map(int, re.findall(r"Sent (\d+) bytes", "".join(logs))))

    return (count_bytes_sent(num_warmup_trees + num_trees) - count_bytes_sent(num_warmup_trees)) / num_trees


LEARNERS: dict[str, Callable[[Job], Record]] = {
    "data": partial(_measure_python_ranks, "data"),
    "voting": partial(_measure_python_ranks, "voting"),
    "feature": _measure_feature_parallel,
    "dask": partial(run_in_new_process, _call_without_stdout, _measure_dask),
    "linear": partial(_measure_single_process, {"linear_tree": True}),
    "opencl": _measure_opencl,
}


def measure_learner(learner: str, job: Job) -> Record:
    """Measure one run of `learner`. It writes files to `job.data.directory`, so pass a temporary copy of the table."""
    if job.data.objective != "binary":
        raise ValueError(f"--learner requires a binary objective, but {job.workload.table} has {job.data.objective}")
    record = LEARNERS[learner](job)
    if learner in SOCKET_LEARNERS and job.trainer.library == "ours":
        record["traffic"] = _measure_bytes_per_tree(learner, job) / 1e6
    return record
