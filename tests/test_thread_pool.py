"""The thread pool under ThreadSanitizer."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE_DIRECTORY = ROOT / "ema_fs_patch" / "src"


@pytest.fixture(scope="module")
def run_stress_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("thread_pool") / "stress"
    sources = [ROOT / "tests/native/thread_pool_stress.cpp", SOURCE_DIRECTORY / "ema_fs/common/thread_pool.cpp"]
    flags = ["-std=c++17", "-O1", "-g", "-fsanitize=thread", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE_DIRECTORY}"]
    subprocess.run(["c++", *flags, *sources, "-o", program], check=True)

    def run_program(*arguments):
        # GCC 12's runtime exits at startup for some randomized address layouts.
        for _ in range(500):
            result = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=120)
            if "unexpected memory mapping" not in result.stderr:
                break
        return result

    return run_program


@pytest.mark.parametrize("thread_count", ["2", "7"])
def test_each_task_runs_once_without_data_races(run_stress_program, thread_count):
    result = run_stress_program(thread_count)
    assert (result.returncode, result.stderr) == (0, "")


def test_sanitizer_reports_an_injected_data_race(run_stress_program):
    assert "ThreadSanitizer: data race" in run_stress_program("2", "race").stderr
