"""The C++ layer check of `./run lint`, on temporary source trees."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "ema_fs_patch" / "tools" / "check_layers.py"
EXPECTED_ORDER = (
    "common kernels collective data screening predict tree tree/cpu tree/gpu tree/distributed io boosting c_api"
)


def run_check(source_directory, files):
    for path, content in files.items():
        (source_directory / path).parent.mkdir(parents=True, exist_ok=True)
        (source_directory / path).write_text(content)
    return subprocess.run([sys.executable, SCRIPT, source_directory], capture_output=True, text=True)


def test_every_include_of_a_higher_layer_is_reported_with_its_line(tmp_path):
    layers = EXPECTED_ORDER.split()
    content = "".join(f"#include <ema_fs/{layer}/a.h>\n" for layer in layers)
    result = run_check(tmp_path, {f"{layer}/a.cpp": content for layer in layers})
    assert result.returncode == 1
    assert set(result.stderr.splitlines()[:-1]) == {
        f"{tmp_path / layer / 'a.cpp'}:{line_number}: layer {layer} includes ema_fs/{higher}/a.h "
        f"from higher layer {higher}"
        for index, layer in enumerate(layers)
        for line_number, higher in enumerate(layers[index + 1 :], index + 2)
    }


def test_valid_tree_passes(tmp_path):
    files = {
        "c_api.h": "#include <ema_fs/boosting/a.h>\n",
        "c_api/a.cpp": "#include <ema_fs/c_api.h>\n",
        "common/a.h": '#include <vector>\n#include "io/upstream.h"\n// #include <ema_fs/io/a.h>\n',
        "tree/constraints/a.h": "#include <ema_fs/tree/a.h>\n",
        "tree/a.h": "#include <ema_fs/tree/constraints/a.h>\n",
        "tree/gpu/opencl/a.h": "#include <ema_fs/tree/cpu/a.h>\n",
    }
    result = run_check(tmp_path, files)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("path", "content", "expected_message"),
    [
        ("boosting/a.cpp", "#include <ema_fs/c_api.h>", "from higher layer c_api"),
        ("tree/constraints/a.h", "#include <ema_fs/tree/cpu/a.h>", "layer tree includes"),
        ("tree/cpu/a.h", "#include <ema_fs/tree/gpu/opencl/a.h>", "from higher layer tree/gpu"),
        ("data/a.h", '  #  include "ema_fs/io/a.h"  // comment', "from higher layer io"),
        ("data/a.h", '#include "../io/a.h"', "from higher layer io"),
        ("data/a.h", "#include <ema_fs/util/a.h>", "a.h:1: ema_fs/util/a.h is not in a layer directory"),
        ("util/a.h", "", "a.h: file is not in a layer directory"),
        ("trees/a.h", "", "a.h: file is not in a layer directory"),
        ("a.h", "", "a.h: file is not in a layer directory"),
    ],
)
def test_violation_is_reported(tmp_path, path, content, expected_message):
    result = run_check(tmp_path, {"io/a.h": "", path: content})
    assert result.returncode == 1
    assert expected_message in result.stderr


def test_missing_source_directory_is_an_error(tmp_path):
    result = run_check(tmp_path / "missing", {})
    assert result.returncode == 2
    assert "missing is not a directory" in result.stderr
