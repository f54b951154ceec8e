"""A worker process that runs stock LightGBM. This module must not import lightgbm before sys.path is set."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

STOCK_DIRECTORY = Path(__file__).resolve().parents[1] / "build" / "stock"


def import_stock_lightgbm():
    sys.path.insert(0, str(STOCK_DIRECTORY))
    import lightgbm

    assert "emafs" not in lightgbm.__version__


@contextmanager
def start_stock_process():
    """Yield call_stock(function, *args), which calls a module-level function in the worker process."""
    assert (STOCK_DIRECTORY / "lightgbm").is_dir(), "use `./run`, which installs stock LightGBM"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=import_stock_lightgbm) as pool:
        yield lambda function, *args, **kwargs: pool.submit(function, *args, **kwargs).result()
