"""Interaction with the host process: threads, signals, forks, memory limits and floating-point modes.

Each script runs in a separate interpreter, because a failure may be a crash or a hang.
"""

import os
import platform
import subprocess
import sys

import pytest

PRELUDE = """
import ctypes, os, signal, threading, time
import lightgbm as lgb, numpy as np
X = np.random.default_rng(0).normal(size=(2000, 8))
PARAMS = {"verbosity": -1, "num_threads": 1}
"""


def run_script(script, prelude=PRELUDE, **environment):
    command = [sys.executable, "-c", prelude + script]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=100)
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


GETENV_COUNTER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
int num_lookups;
char* getenv(const char* name) {
  num_lookups += strncmp(name, "EMA_FS", 6) == 0;
  return ((char* (*)(const char*))dlsym(RTLD_NEXT, "getenv"))(name);
}
"""


def test_environment_is_not_read_after_import(tmp_path):
    library = str(tmp_path / "counter.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"], input=GETENV_COUNTER, text=True, check=True)
    script = f"""
count = ctypes.c_int.in_dll(ctypes.CDLL({library!r}), "num_lookups")
at_import = count.value
lgb.train(PARAMS | {{"objective": "lambdarank"}}, lgb.Dataset(X, X[:, 0] > 0, group=[20] * 100), 3).predict(X)
assert count.value == at_import > 0
"""
    run_script(script, LD_PRELOAD=library, EMA_FS_VECTOR_BITS="")


def test_leaf_prediction_and_saving_are_safe_during_updates():
    run_script("""
from concurrent.futures import ThreadPoolExecutor
booster = lgb.Booster(PARAMS | {"num_leaves": 4}, lgb.Dataset(X, X.sum(axis=1)))
booster.update()
with ThreadPoolExecutor(1) as pool:
    updates = pool.submit(lambda: [(booster.update(), time.sleep(0.0005)) for _ in range(600)])
    results = []
    while not updates.done():
        results += [booster.predict(rows, pred_leaf=True) for rows in (X[:300], X[:600:2])][:1]
        lgb.Booster(model_str=booster.model_to_string())
expected = booster.predict(X[:300], pred_leaf=True)
assert len({result.shape for result in results}) > 1
assert all((result == expected[:, : result.shape[1]]).all() for result in results)
""")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the x86 register MXCSR")
def test_float16_prediction_is_unaffected_by_denormals_are_zero_mode():
    run_script("""
float16_X = np.arange(2048, dtype=np.uint16).view(np.float16)[:, None]
booster = lgb.train(PARAMS, lgb.Dataset(float16_X.astype(float), np.arange(2048.0)), 20)
expected = booster.predict(float16_X.astype(float))
libm, environment = ctypes.CDLL("libm.so.6"), np.zeros(8, np.uint32)
libm.fegetenv(environment.ctypes)
environment[-1] |= 1 << 6
libm.fesetenv(environment.ctypes)
assert (booster.predict(float16_X, num_threads=1) == expected).all()
""")


FORK_PRELUDE = """
import ctypes, os, signal
def run_in_child(function):
    if (pid := os.fork()) == 0:
        signal.alarm(30)
        function()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
def start_openmp_pool():
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)
def train_booster(thread_count):
    import lightgbm as lgb, numpy as np
    X = np.random.default_rng(0).normal(size=(5000, 8))
    lgb.train({"verbosity": -1, "num_threads": thread_count}, lgb.Dataset(X, X[:, 0]), 2)
"""


@pytest.mark.parametrize(
    "script",
    [
        "start_openmp_pool(); run_in_child(lambda: (__import__('lightgbm'), run_in_child(int)))",
        "run_in_child(lambda: (train_booster(2), run_in_child(lambda: train_booster(2))))",
        "import lightgbm; start_openmp_pool(); run_in_child(lambda: train_booster(2))",
    ],
    ids=["inherited pool", "pool created in child", "pool of another library"],
)
def test_fork_does_not_hang(script):
    run_script(script, FORK_PRELUDE)


@pytest.mark.parametrize(
    "operation",
    [
        "booster.model_to_string()",
        "booster.dump_model(num_iteration=10)",
        "lgb.Booster(model_str=model_text).num_trees()",
        "booster.predict(np.tile(X, (5, 1)), pred_contrib=True, num_iteration=1, num_threads=1).sum()",
        "lgb.train(PARAMS | {'objective': 'multiclass', 'num_class': 3}, "
        "lgb.Dataset(wide_X, np.arange(2000) % 3), 2).num_trees()",
    ],
    ids=["model_to_string", "dump_model", "load", "pred_contrib", "train"],
)
def test_out_of_memory_raises_or_returns_correct_result(operation):
    script = f"""
import resource
params = PARAMS | {{"num_leaves": 500, "min_data_in_leaf": 1, "learning_rate": 0.01, "max_bin": 15}}
booster, wide_X = lgb.train(params, lgb.Dataset(X, X.sum(axis=1)), 40), np.tile(X, 10)
model_text = booster.model_to_string()
expected, failure_count = {operation}, 0
for headroom in [0, *(int(1.4**power) << 12 for power in range(27))]:
    ctypes.CDLL(None).malloc_trim(0)
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + headroom, resource.RLIM_INFINITY))
    try:
        actual = {operation}
    except (MemoryError, lgb.basic.LightGBMError):
        actual, failure_count = expected, failure_count + 1
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    assert actual == expected
assert 0 < failure_count < 28, failure_count
"""
    run_script(script, MALLOC_ARENA_MAX="1", MALLOC_MMAP_THRESHOLD_="4096", OMP_NUM_THREADS="1")


LONG_PREDICTION = """
booster = lgb.train(PARAMS | {"num_leaves": 100, "min_data_in_leaf": 2}, lgb.Dataset(X, X.sum(axis=1)), 300)
threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
"""


@pytest.mark.parametrize("options", ["pred_contrib=True, num_threads=2", "pred_contrib=True, num_threads=1", ""])
def test_sigint_interrupts_long_prediction(options):
    run_script(f"""{LONG_PREDICTION}
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    booster.predict(np.broadcast_to(X[0], ({10**7 if options else 3 * 10**8}, 8)), {options})
    raise AssertionError("the prediction was not interrupted")
except KeyboardInterrupt:
    pass
""")


def test_prediction_completes_if_the_sigint_handler_returns():
    run_script(f"""{LONG_PREDICTION}
signals = []
signal.signal(signal.SIGINT, lambda number, frame: signals.append(number))
rows = np.tile(X, (3, 1))
contributions = booster.predict(rows, pred_contrib=True, num_threads=1)
time.sleep(0.5)
assert signals == [signal.SIGINT] and np.allclose(contributions.sum(axis=1), booster.predict(rows))
""")


def test_opencl_work_group_limit_is_reported(opencl):
    script = """
try:
    lgb.train(PARAMS | {"device_type": "gpu"}, lgb.Dataset(X, X[:, 0]), 1)
except lgb.basic.LightGBMError as error:
    print(error)
"""
    output = run_script(script, POCL_MAX_WORK_GROUP_SIZE="128")
    if not output and not os.environ.get("CI"):
        pytest.skip("The OpenCL device is not PoCL's")
    assert "work-group size of 256" in output
