"""The commands that unpack LightGBM and maintain the patches, on a copy of the checkout."""

import importlib
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "ema_fs_patch", tmp_path / "ema_fs_patch", ignore=shutil.ignore_patterns("src"))
    shutil.copytree(ROOT / "LightGBM", tmp_path / "LightGBM", ignore=shutil.ignore_patterns("source"))
    return tmp_path


@pytest.fixture
def patch_tools(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "ema_fs_patch" / "tools")
    return importlib.import_module("patches")


def run_tool(checkout, name, *args):
    script = checkout / "ema_fs_patch" / "tools" / f"{name}.py"
    return subprocess.run([sys.executable, script, *args], capture_output=True, text=True)


def read_files(directory):
    files = (file for file in directory.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(directory): file.read_bytes() for file in files}


def test_refresh_exports_commit_as_patch_that_unpack_applies(checkout):
    source, patches = checkout / "LightGBM" / "source", checkout / "ema_fs_patch" / "patches"
    before = read_files(patches)
    assert run_tool(checkout, "patches", "edit").returncode == 0
    with (source / "src" / "main.cpp").open("a") as file:
        file.write("// edited\n")
    assert "uncommitted edits" in run_tool(checkout, "patches", "edit").stderr
    subprocess.run(["git", "commit", "-qam", "fixes/example\n\nDescription."], cwd=source, check=True)
    assert "not exported to patch files" in run_tool(checkout, "patches", "edit").stderr
    assert run_tool(checkout, "patches", "refresh").returncode == 0

    after = read_files(patches)
    assert {name for name in after if after[name] != before.get(name)} == {Path("series"), Path("fixes/example.patch")}
    edited = read_files(source)
    shutil.rmtree(source)
    assert run_tool(checkout, "unpack").returncode == 0
    assert read_files(source) == edited


def test_conflicting_patch_is_named_in_error(checkout):
    patch = checkout / "ema_fs_patch" / "patches" / "fixes" / "weighted-mape.patch"
    patch.write_text(patch.read_text().replace("-    return true;", "-    return maybe;"))
    for result in (run_tool(checkout, "unpack"), run_tool(checkout, "patches", "edit")):
        assert result.returncode != 0
        assert "fixes/weighted-mape.patch" in result.stderr


def test_archive_with_wrong_hash_is_rejected(checkout):
    (checkout / "other.tar.gz").write_bytes(b"not LightGBM")
    assert "SHA-256" in run_tool(checkout, "unpack", checkout / "other.tar.gz").stderr


def test_each_fix_applies_independently_to_unpatched_lightgbm(tmp_path):
    shutil.unpack_archive(next((ROOT / "LightGBM").glob("*.tar.gz")), tmp_path)
    patches = ROOT / "ema_fs_patch" / "patches"
    series = (patches / "series").read_text().split()
    fixes = [name for name in series if name.startswith("fixes/")]
    assert series[: len(fixes)] == fixes
    for name in fixes:
        subprocess.run(["git", "apply", "--check", patches / name], cwd=next(tmp_path.iterdir()), check=True)
        assert "ema_fs" not in (patches / name).read_text(), name


def test_python_files_compile_after_each_patch(tmp_path, patch_tools):
    unpack = patch_tools.unpack
    source_root = unpack.extract_archive(unpack.fetch_pinned_archive(), tmp_path)
    for name in unpack.read_series():
        unpack.apply_patch(source_root, name)
        assert patch_tools.find_python_errors(source_root, patch_tools.list_changed_files(name)) == [], name


def test_refresh_omits_replaced_function_from_patch(checkout):
    source = checkout / "LightGBM" / "source"
    assert run_tool(checkout, "patches", "edit").returncode == 0
    main_file = source / "src" / "main.cpp"
    main_file.write_text(main_file.read_text().partition("int main(")[0] + "int main() {}\n")
    subprocess.run(["git", "commit", "-qam", "hooks/example\n\nDescription."], cwd=source, check=True)
    with (checkout / "ema_fs_patch" / "replaced.txt").open("a") as file:
        file.write("[hooks/example.patch]\nsrc/main.cpp: int main(\n")
    assert run_tool(checkout, "patches", "refresh").returncode == 0

    patch_lines = (checkout / "ema_fs_patch" / "patches" / "hooks" / "example.patch").read_text().splitlines()
    assert [line for line in patch_lines if line.startswith("-")] == ["--- a/src/main.cpp"]
    expected = main_file.read_text()
    shutil.rmtree(source)
    assert run_tool(checkout, "unpack").returncode == 0
    assert main_file.read_text() == expected


def test_replaced_section_without_patch_is_rejected(checkout):
    with (checkout / "ema_fs_patch" / "replaced.txt").open("a") as file:
        file.write("[hooks/misspelled.patch]\nsrc/main.cpp\n")
    assert "hooks/misspelled.patch" in run_tool(checkout, "unpack").stderr


def test_upstream_changes_to_replaced_regions_are_reported(tmp_path, patch_tools):
    archive = next((ROOT / "LightGBM").glob("*.tar.gz"))
    shutil.unpack_archive(archive, tmp_path / "next")
    source_root = next((tmp_path / "next").iterdir())
    for name in ("treelearner/serial_tree_learner.cpp", "boosting/dart.hpp"):
        with (source_root / "src" / name).open("a") as file:
            file.write(f"// a fix in {name}\n")
    gbdt_file = source_root / "src" / "boosting" / "gbdt.cpp"
    gbdt_file.write_text(re.sub(r"void GBDT::RefitTree.*\n", r"\g<0>// a fix in RefitTree\n", gbdt_file.read_text()))
    with tarfile.open(tmp_path / "next.tar", "w") as tar:
        tar.add(source_root, source_root.name)
    diff = patch_tools.diff_replaced_regions(archive, tmp_path / "next.tar")
    assert [line for line in diff.splitlines() if "a fix" in line] == [
        "+// a fix in treelearner/serial_tree_learner.cpp",
        "+// a fix in RefitTree",
    ]


def test_download_error_names_index_and_archive_options(checkout, monkeypatch):
    for archive in (checkout / "LightGBM").glob("*.tar.gz"):
        archive.unlink()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(checkout))
    message = run_tool(checkout, "unpack").stderr
    assert "PIP_INDEX_URL" in message
    assert "EMA_FS_LIGHTGBM_ARCHIVE" in message
