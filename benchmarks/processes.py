"""Process isolation for measurements."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from .trainers import ROOT


def run_in_new_process[T](function: Callable[..., T], *args: Any) -> T:
    """Call `function` in a process that has not imported lightgbm."""
    # A fork server saves about a second of imports per run, and its children do not inherit this process's peak RSS.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.measure", "pandas"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *args).result()


def run_in_interpreter[T](python: Path, function: Callable[..., T], *args: Any) -> T:
    """Call `run_in_new_process` under the interpreter `python`, which may have another Python version."""
    with tempfile.TemporaryDirectory() as directory:
        result_path = Path(directory, "result.pickle")
        subprocess.run(
            [python, "-P", "-m", __name__, result_path],
            input=pickle.dumps((function, *args)),
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            check=True,
        )
        return pickle.loads(result_path.read_bytes())


if __name__ == "__main__":  # the child process of run_in_interpreter
    Path(sys.argv[1]).write_bytes(pickle.dumps(run_in_new_process(*pickle.load(sys.stdin.buffer))))
