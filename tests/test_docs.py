"""Runs the python and sh blocks of each page, in order, in a directory that contains only the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if extract_code_blocks(page)], ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path, request):
    if page.name == "gpu.md":
        request.getfixturevalue("opencl")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    steps = [
        code if language == "python" else f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)\n"
        for language, code in extract_code_blocks(page)
    ]
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "MPLBACKEND": "agg"}
    result = subprocess.run(
        [sys.executable, "-c", "".join(steps)], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=240
    )
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_fix_patch_is_listed_in_differences_page():
    differences_text = (ROOT / "docs" / "differences.md").read_text()
    fixes = [patch.stem for patch in (ROOT / "ema_fs_patch" / "patches" / "fixes").iterdir()]
    assert [fix for fix in fixes if f"`{fix}`" not in differences_text] == []
