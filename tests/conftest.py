import os
import re
import subprocess
import sys
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pytest
from hypothesis import settings
from stock_worker import start_stock_process

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def call_stock():
    """call_stock(function, *args) calls a module-level function in a process that imports stock LightGBM."""
    with start_stock_process() as call:
        yield call


@pytest.fixture
def run_cli(tmp_path):
    """run_cli(*args) runs the installed `lightgbm` command in tmp_path."""

    def run_command(*args, check=True):
        command = [os.fspath(Path(sys.executable).with_name("lightgbm")), *map(str, args)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    return run_command


@pytest.fixture(scope="session")
def opencl():
    """Skip the test if OpenCL is unavailable, except in CI."""
    try:
        lgb.Booster({"device_type": "gpu", "verbosity": -1}, lgb.Dataset(np.arange(100.0)[:, None], np.arange(100.0)))
    except lgb.basic.LightGBMError as error:
        if os.environ.get("CI") or not re.search(
            "not enabled in this build|needs an OpenCL driver|No OpenCL device", str(error)
        ):
            raise
        pytest.skip(str(error))
