"""The named trainers and their scikit-learn estimators."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from .job import Job, Trainer
from .peers import PEERS, EstimatorSetup

ROOT = Path(__file__).resolve().parents[1]
STOCK_DIRECTORY = ROOT / "build" / "stock"
LIGHTGBM_LIBRARIES = ("stock", "ours")

NAMED_TRAINERS = {
    "stock": "stock",
    "stock-ff0.3": "stock:feature_fraction=0.3",
    "stock-ff0.1": "stock:feature_fraction=0.1",
    "off": "ours",
    "default": "ours:ema_fs_enable=true",
    "r0.3": "ours:ema_fs_feature_rate=0.3",
    "r0.7": "ours:ema_fs_feature_rate=0.7",
    "ema-fs": "ours:ema_fs_feature_rate=0.3,ema_fs_explore_rate=0",
    "s-ema-fs": "ours:ema_fs_feature_rate=0.3,ema_fs_explore_rate=0,ema_fs_beta=1",
    **{peer: peer for peer in PEERS},
}
# The experiments of the EMA-FS paper, with the published algorithms.
SWEEP_TRAINERS = {
    **{f"ema-fs-r{r}": f"ours:ema_fs_feature_rate={r},ema_fs_explore_rate=0" for r in (0.1, 0.2, 0.3, 0.5, 0.7, 0.9)},
    **{
        f"s-ema-fs-beta{beta}": f"ours:ema_fs_feature_rate=0.3,ema_fs_explore_rate=0,ema_fs_beta={beta}"
        for beta in (0, 0.5, 1, 2, 5, 10)
    },
}


def find_peer_python(library: str) -> Path | None:
    """Return the interpreter of .venv-LIBRARY, which `./run bench` creates for a peer that needs an older Python."""
    python = ROOT / f".venv-{library}" / "bin" / "python"
    return python if library in PEERS and python.exists() else None


def is_installed(trainer: Trainer) -> bool:
    library = trainer.library
    return library not in PEERS or bool(find_peer_python(library) or importlib.util.find_spec(library))


def can_run(job: Job) -> bool:
    library = job.trainer.library
    return is_installed(job.trainer) and (library not in PEERS or PEERS[library].supports_job(job))


def parse_trainer(name: str, shared_params: dict[str, Any]) -> Trainer:
    """Parse a trainer name or `LIBRARY:KEY=VALUE,...`. The trainer's parameters override `shared_params`."""
    from lightgbm.ema_fs._settings import parse_settings  # see import_library

    library, _, settings = (NAMED_TRAINERS | SWEEP_TRAINERS).get(name, name).partition(":")
    if library not in (*LIGHTGBM_LIBRARIES, *PEERS):
        raise ValueError(
            f"Unknown trainer {name}. Choose from {', '.join(NAMED_TRAINERS)}, or write ours:KEY=VALUE,..."
        )
    params = shared_params | parse_settings(settings.split(",") if settings else [])
    if library in PEERS and params:
        raise ValueError(f"{library} does not accept LightGBM parameters, got {params}")
    return Trainer(name, library, params)


def import_library(library: str) -> ModuleType:
    """Import `library`. Stock and this build are both named lightgbm, so a process can import only one of them."""
    if library in PEERS:
        return importlib.import_module(library)
    pinned_version = (ROOT / "LightGBM" / "pin.txt").read_text().split()[0].rpartition("=")[2]
    if library == "stock":
        sys.path.insert(0, str(STOCK_DIRECTORY))
    module = importlib.import_module("lightgbm")
    version = module.__version__
    if not (version == pinned_version if library == "stock" else version.startswith(f"{pinned_version}+emafs")):
        raise RuntimeError(f"Expected {library}, but imported lightgbm {version}. Use `./run bench`.")
    return module


def get_lightgbm_params(job: Job) -> dict[str, Any]:
    return {"objective": job.data.objective, "n_jobs": job.num_threads, "verbosity": -1} | job.params


def make_estimator(job: Job, X: Any, split_index: int = 0) -> EstimatorSetup:
    """Return an estimator for the training matrix `X`, and the keyword arguments of its `fit` method."""
    data = job.data
    if job.trainer.library in PEERS:
        return PEERS[job.trainer.library].make_estimator(job, X)
    estimator = getattr(import_library(job.trainer.library), f"LGBM{job.estimator_type}")(**get_lightgbm_params(job))
    fit_kwargs = job.get_group_kwargs() | {"categorical_feature": data.categorical_indices or "auto"}
    if job.estimator_type == "Ranker":
        fit_kwargs["eval_at"] = [10]
    if job.workload.has_validation:
        fit_kwargs["eval_X"], fit_kwargs["eval_y"] = data.load_partition("test", split_index)
        if data.objective == "binary" and "metric" not in job.params:
            estimator.set_params(metric="auc")
    return estimator, fit_kwargs
