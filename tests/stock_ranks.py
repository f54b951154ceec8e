"""A rank that runs stock LightGBM. This module must not import lightgbm before sys.path is set."""

import multiprocessing
from contextlib import contextmanager

from stock_worker import import_stock_lightgbm


def _train_booster(params, X, y, model_queue):
    import_stock_lightgbm()
    import lightgbm as lgb

    model_queue.put(lgb.train(params, lgb.Dataset(X, y)).model_to_string())


@contextmanager
def start_stock_rank(params, X, y):
    """Yield a queue that receives the model text. Kill the process on exit, as stock does not detect a lost rank."""
    context = multiprocessing.get_context("spawn")
    model_queue = context.Queue()
    process = context.Process(target=_train_booster, args=(params, X, y, model_queue))
    process.start()
    try:
        yield model_queue
    finally:
        process.kill()
        process.join()
