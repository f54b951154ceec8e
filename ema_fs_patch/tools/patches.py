"""Edit the patch series as git commits in LightGBM/source: one commit per patch, with the patch name as its subject."""

import argparse
import difflib
import hashlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import replaced
import unpack
from unpack import PATCH_DIRECTORY, PIN_PATH, SOURCE_DIRECTORY, STAMP_PATH

GIT_CONFIG = {
    "user.name": "patches",
    "user.email": "patches@localhost",
    "commit.gpgsign": "false",
    "core.fileMode": "false",
}
EXTERNAL_INCLUDE_DIRECTORIES = ("eigen", "fast_double_parser/include", "fmt/include", "nanoarrow/src")
# The flags of upstream's default build that affect parsing. Paths are relative to the source root.
COMPILER_FLAGS = (
    *("-std=c++17", "-fopenmp", "-DUSE_SOCKET", "-DMM_MALLOC", "-DMM_PREFETCH", "-DEIGEN_MPL2_ONLY"),
    *("-Iinclude", "-Isrc", f"-I{unpack.ROOT / 'ema_fs_patch' / 'src'}"),
    *(f"-isystemexternal_libs/{directory}" for directory in EXTERNAL_INCLUDE_DIRECTORIES),
)


def run_git(*args: str, cwd: Path = SOURCE_DIRECTORY, env: dict[str, str] | None = None) -> str:
    return subprocess.check_output(["git", *args], cwd=cwd, env=env, encoding="utf-8")


def write_base_tree(commit: str, patch_name: str) -> str:
    """Return the git tree that `patch_name` applies to: the parent of `commit`, without the code that it replaces."""
    files = sorted({region.file for region in replaced.read_patch_regions(patch_name)})
    if not files:
        return f"{commit}^"
    with tempfile.TemporaryDirectory() as worktree, tempfile.TemporaryDirectory() as index_directory:
        variables = {"GIT_WORK_TREE": worktree, "GIT_INDEX_FILE": str(Path(index_directory) / "index")}
        run_isolated_git = partial(run_git, env=os.environ | variables)
        run_isolated_git("read-tree", f"{commit}^")
        run_isolated_git("checkout-index", "--", *files)
        unpack.delete_replaced_regions(Path(worktree), patch_name)
        run_isolated_git("update-index", "--", *files)
        return run_isolated_git("write-tree").strip()


def format_patches() -> dict[str, str]:
    """Return the content of each commit's patch file, by file name."""
    patches = {}
    for commit in run_git("rev-list", "--reverse", "upstream..HEAD").split():
        name, _, description = run_git("log", "-1", "--format=%B", commit).partition("\n")
        if not re.fullmatch(r"[\w-]+/[\w-]+", name) or not description.strip() or f"{name}.patch" in patches:
            sys.exit(f"Commit '{name}' requires a unique subject of the form DIRECTORY/NAME and a non-empty body.")
        diff = run_git("diff-tree", "--patch", "--unified=2", write_base_tree(commit, f"{name}.patch"), commit)
        diff = re.sub(r"^(diff --git|index) .*\n", "", diff, flags=re.MULTILINE)
        diff = re.sub(r"^(@@ .*? @@).*", r"\1", diff, flags=re.MULTILINE)
        patches[f"{name}.patch"] = f"{description.strip()}\n\n{diff}"
    return patches


def require_clean_worktree() -> None:
    if run_git("status", "--porcelain"):
        sys.exit(f"{SOURCE_DIRECTORY} has uncommitted edits. Commit them first (`git commit --fixup` amends a patch).")


def create_repository(source_root: Path) -> None:
    """Create a git repository in `source_root`, with the current files as a commit tagged `upstream`."""
    run_git("init", "--quiet", "--initial-branch=patched", cwd=source_root)
    for key, value in GIT_CONFIG.items():
        run_git("config", key, value, cwd=source_root)
    (source_root / ".git" / "info").mkdir(exist_ok=True)
    (source_root / ".git" / "info" / "exclude").write_text(f"/{STAMP_PATH.name}\n", encoding="utf-8")
    run_git("add", "--all", "--force", cwd=source_root)
    run_git("commit", "--quiet", "--message=upstream", cwd=source_root)
    run_git("tag", "upstream", cwd=source_root)


def import_patches() -> None:
    """Convert the pinned release and the patch files to commits."""
    if (SOURCE_DIRECTORY / ".git").exists():
        require_clean_worktree()
        if run_git("rev-parse", "HEAD") != run_git("rev-parse", "saved"):
            sys.exit(f"{SOURCE_DIRECTORY} has commits not exported to patch files. Run `./run patches refresh` first.")
    unpack.require_known_sections()
    rejected = []
    with tempfile.TemporaryDirectory() as directory:
        source_root = unpack.extract_archive(unpack.fetch_pinned_archive(), Path(directory))
        create_repository(source_root)
        for name in unpack.read_series():
            path = PATCH_DIRECTORY / name
            unpack.delete_replaced_regions(source_root, name)
            # --reject applies the matching hunks and writes the others to *.rej files.
            if subprocess.run(["git", "apply", "--reject", path], cwd=source_root, capture_output=True).returncode:
                rejected.append(name)
            subject = name.removesuffix(".patch")
            description = path.read_text(encoding="utf-8").partition("\n--- a/")[0]
            run_git("add", "--all", cwd=source_root)
            run_git("commit", "--quiet", "--allow-empty", "-m", subject, "-m", description, cwd=source_root)
        run_git("tag", "saved", cwd=source_root)
        unpack.sync_source_directory(source_root)
    if rejected:
        sys.exit(f"These patches do not apply; their commits contain the rejected hunks (*.rej): {', '.join(rejected)}")
    unpack.write_stamp()


def export_patches() -> None:
    """Convert the commits back to patch files."""
    require_clean_worktree()
    if "fixup! " in run_git("log", "--format=%s", "upstream..HEAD"):
        run_git("-c", "sequence.editor=true", "rebase", "--quiet", "--interactive", "--autosquash", "upstream")
    patches = format_patches()
    for name in set(unpack.read_series()) - set(patches):
        (PATCH_DIRECTORY / name).unlink()
    for name, content in patches.items():
        (PATCH_DIRECTORY / name).parent.mkdir(exist_ok=True)
        (PATCH_DIRECTORY / name).write_text(content, encoding="utf-8")
    (PATCH_DIRECTORY / "series").write_text("".join(f"{name}\n" for name in patches), encoding="utf-8")
    run_git("tag", "--force", "saved")
    unpack.write_stamp()


def diff_replaced_regions(old_archive: Path, new_archive: Path) -> str:
    """Return a diff of upstream's changes to the replaced regions, which cause no patch conflict."""
    with tempfile.TemporaryDirectory() as old_directory, tempfile.TemporaryDirectory() as new_directory:
        old = replaced.delete_regions(unpack.extract_archive(old_archive, Path(old_directory)), replaced.read_regions())
        new = replaced.delete_regions(unpack.extract_archive(new_archive, Path(new_directory)), replaced.read_regions())
    diffs = (difflib.unified_diff(old[region] or [], new[region] or [], str(region), str(region)) for region in old)
    return "".join(line for diff in diffs for line in diff)


def pin_release(version: str) -> None:
    """Pin another release. Print its changes to the replaced regions and the patches that no longer apply."""
    unpack.download_release(f"lightgbm==={version}")
    archive = unpack.get_archive_path(version)
    if diff := diff_replaced_regions(unpack.fetch_pinned_archive(), archive):
        print(f"Upstream changed regions listed in replaced.txt. Port the relevant changes:\n{diff}", end="")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    PIN_PATH.write_text(f"lightgbm==={version} --hash=sha256:{digest}\n", encoding="utf-8")
    import_patches()


def list_changed_files(patch_name: str) -> set[str]:
    """Return the files that `patch_name` or its section of replaced.txt modifies, relative to the source root."""
    content = (PATCH_DIRECTORY / patch_name).read_text(encoding="utf-8")
    patched_files = re.findall(r"^\+\+\+ b/(\S+)", content, flags=re.MULTILINE)
    return {*patched_files, *(region.file for region in replaced.read_patch_regions(patch_name) if region.selector)}


def find_python_errors(source_root: Path, files: set[str]) -> list[str]:
    """Compile the Python files among `files` and return their syntax errors."""
    errors = []
    for file in sorted(file for file in files if file.endswith(".py")):
        try:
            compile((source_root / file).read_bytes(), file, "exec")
        except SyntaxError as error:
            errors.append(f"{file}:{error.lineno}: {error.msg}")
    return errors


class CppChecker:
    """Syntax-checks the translation units of upstream's default build, and tracks the files that each includes."""

    def __init__(self, source_root: Path) -> None:
        self._source_root = source_root
        self._command = [*shlex.split(os.environ.get("CXX", "c++")), *COMPILER_FLAGS]
        # CMake generates this header from a template. The syntax check does not depend on the substituted values.
        header = source_root / "external_libs/nanoarrow/src/nanoarrow/nanoarrow_config.h"
        template = header.with_suffix(".h.in").read_text(encoding="utf-8")
        header.write_text(re.sub(r"@\w+@", "", template), encoding="utf-8")
        paths = (path.relative_to(source_root) for path in source_root.glob("src/**/*.cpp"))
        self._dependencies: dict[str, set[str]] = {}
        if errors := self._run_compiler(sorted(path.as_posix() for path in paths if "cuda" not in path.parts), "-MM"):
            sys.exit("\n".join(errors))

    def exclude_file(self, file: str) -> None:
        self._dependencies.pop(file, None)

    def find_errors(self, changed_files: set[str]) -> list[str]:
        """Return the compiler output for each translation unit that depends on `changed_files` and does not compile."""
        units = [unit for unit, dependencies in self._dependencies.items() if dependencies & changed_files]
        return self._run_compiler(units, "-fsyntax-only", "-MMD", "-MF", "-")

    def _run_compiler(self, units: list[str], *options: str) -> list[str]:
        """Compile `units` in parallel and return the errors. `options` must print a dependency rule to stdout."""
        run_command = partial(subprocess.run, cwd=self._source_root, capture_output=True, encoding="utf-8")
        with ThreadPoolExecutor(os.cpu_count()) as executor:
            results = list(executor.map(run_command, ([*self._command, *options, unit] for unit in units)))
        for unit, result in zip(units, results, strict=True):
            self._dependencies[unit] = {unit, *(os.path.normpath(file) for file in result.stdout.split())}
        return [result.stderr for result in results if result.returncode]


def check_patches(prefix: str = "") -> None:
    """Check that upstream's Python and C++ files compile after each patch whose name starts with the prefix."""
    failed = []
    with tempfile.TemporaryDirectory() as directory:
        source_root = unpack.extract_archive(unpack.fetch_pinned_archive(), Path(directory))
        cpp_checker = None
        excluded_files: list[str] = []
        for name in unpack.read_series():
            unpack.apply_patch(source_root, name)
            excluded_files += (region.file for region in replaced.read_patch_regions(name) if not region.selector)
            if not name.startswith(prefix):
                cpp_checker = None  # a skipped patch may change the include graph
                continue
            cpp_checker = cpp_checker or CppChecker(source_root)
            for file in excluded_files:
                cpp_checker.exclude_file(file)
            changed_files = list_changed_files(name)
            errors = find_python_errors(source_root, changed_files) + cpp_checker.find_errors(changed_files)
            print(f"{name}: {'FAILED' if errors else 'ok'}", *errors, sep="\n", flush=True)
            if errors:
                failed.append(name)
    if failed:
        sys.exit(f"The tree does not compile after these patches: {', '.join(failed)}")


COMMANDS: dict[str, Callable[..., None]] = {
    "edit": import_patches,
    "refresh": export_patches,
    "check": check_patches,
    "pin": pin_release,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run patches", description=__doc__)
    subparsers = parser.add_subparsers(required=True)
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.__doc__)
        subparser.set_defaults(command=command)
        if command is pin_release:
            subparser.add_argument("version")
        elif command is check_patches:
            subparser.add_argument("prefix", nargs="?", default="")
    arguments = vars(parser.parse_args())
    arguments.pop("command")(**arguments)


if __name__ == "__main__":
    main()
