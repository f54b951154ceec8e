"""Extract the pinned LightGBM release into LightGBM/source and apply the patch series. CMakeLists.txt runs this."""

import argparse
import hashlib
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import replaced

ROOT = Path(__file__).resolve().parents[2]
PIN_PATH = ROOT / "LightGBM" / "pin.txt"
SOURCE_DIRECTORY = ROOT / "LightGBM" / "source"
STAMP_PATH = SOURCE_DIRECTORY / ".stamp"
PATCH_DIRECTORY = ROOT / "ema_fs_patch" / "patches"


def read_series() -> list[str]:
    """Return the patch files, relative to PATCH_DIRECTORY, in application order."""
    return (PATCH_DIRECTORY / "series").read_text(encoding="utf-8").split()


def compute_fingerprint() -> str:
    """Return a hash of pin.txt, replaced.txt and the patches."""
    files = [PIN_PATH, replaced.MANIFEST_PATH, *(PATCH_DIRECTORY / name for name in read_series())]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def write_stamp() -> None:
    """Record that SOURCE_DIRECTORY is up to date."""
    STAMP_PATH.write_text(compute_fingerprint(), encoding="utf-8")


def download_release(*requirement_args: str) -> None:
    """Download a source release into the directory of pin.txt, from the index that pip is configured to use."""
    options = ["--no-deps", "--no-binary", "lightgbm", "--no-build-isolation", "--dest", str(PIN_PATH.parent)]
    if subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", *options, *requirement_args]).returncode:
        sys.exit(
            "Failed to download LightGBM's source release. This step runs a separate pip process, which does not "
            "inherit the installer's --index-url or --offline. Set PIP_INDEX_URL, or pass a local archive: "
            "--config-settings cmake.define.EMA_FS_LIGHTGBM_ARCHIVE=/path/to/lightgbm-VERSION.tar.gz"
        )


def get_archive_path(version: str) -> Path:
    """Return the path to which `download_release` saves `version`."""
    return PIN_PATH.parent / f"lightgbm-{version}.tar.gz"


def fetch_pinned_archive(local_archive: Path | None = None) -> Path:
    """Return the archive of the pinned release after verifying its hash. Downloads it if it is missing."""
    version, expected_hash = re.findall(r"===(\S+) --hash=sha256:(\w+)", PIN_PATH.read_text(encoding="utf-8"))[0]
    archive = local_archive or get_archive_path(version)
    if local_archive is None and not archive.exists():
        download_release("-r", str(PIN_PATH))
    actual_hash = hashlib.sha256(archive.read_bytes()).hexdigest()
    if actual_hash != expected_hash:
        sys.exit(f"{archive} is not LightGBM {version}: its SHA-256 is {actual_hash}, expected {expected_hash}")
    return archive


def extract_archive(archive: Path, output_directory: Path) -> Path:
    """Extract a release into the empty `output_directory` and return its source root."""
    with tarfile.open(archive) as tar:
        tar.extractall(output_directory, filter="data")
    return next(output_directory.iterdir())


def delete_replaced_regions(source_root: Path, patch_name: str) -> None:
    """Delete the upstream code that replaced.txt lists under `patch_name`."""
    original_lines = replaced.delete_regions(source_root, replaced.read_patch_regions(patch_name))
    if missing := [str(region) for region, lines in original_lines.items() if lines is None]:
        sys.exit(f"Entries of {replaced.MANIFEST_PATH.name} not found in the pinned LightGBM: {'; '.join(missing)}")


def require_known_sections() -> None:
    """Exit if a section of replaced.txt names no patch, because its entries would be ignored."""
    if unknown := {region.patch_name for region in replaced.read_regions()} - set(read_series()):
        sys.exit(f"Sections of {replaced.MANIFEST_PATH.name} name no patch in the series: {sorted(unknown)}")


def apply_patch(source_root: Path, patch_name: str) -> None:
    """Delete the code that `patch_name` replaces, then apply it. Unlike patches.py, this does not require git."""
    import patch_ng

    delete_replaced_regions(source_root, patch_name)
    patch = patch_ng.fromfile(str(PATCH_DIRECTORY / patch_name))
    if not patch or not patch.apply(root=str(source_root)):
        sys.exit(f"{patch_name} does not apply to the pinned LightGBM")


def sync_source_directory(source_root: Path) -> None:
    """Make SOURCE_DIRECTORY equal to `source_root`. Unchanged files keep their mtime, so builds stay incremental."""
    relative_paths = {file.relative_to(source_root) for file in source_root.rglob("*") if file.is_file()}
    for file in list(SOURCE_DIRECTORY.rglob("*")):
        if file.is_file() and file.relative_to(SOURCE_DIRECTORY) not in relative_paths:
            file.unlink()
    for path in relative_paths:
        target = SOURCE_DIRECTORY / path
        if not target.exists() or target.read_bytes() != (source_root / path).read_bytes():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source_root / path, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", nargs="?", type=Path, help="a local archive of the pinned release")
    local_archive = parser.parse_args().archive
    if STAMP_PATH.exists() and STAMP_PATH.read_text(encoding="utf-8") == compute_fingerprint():
        return
    if (SOURCE_DIRECTORY / ".git").exists():
        sys.exit(f"The patches changed while {SOURCE_DIRECTORY} is being edited. Reload with `./run patches edit`.")
    require_known_sections()
    with tempfile.TemporaryDirectory() as directory:
        source_root = extract_archive(fetch_pinned_archive(local_archive), Path(directory))
        for name in read_series():
            apply_patch(source_root, name)
        sync_source_directory(source_root)
    write_stamp()


if __name__ == "__main__":
    main()
