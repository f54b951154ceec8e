"""Check that each C++ file belongs to a layer and includes headers only from that layer or a lower one."""

import argparse
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

SOURCE_DIRECTORY = Path(__file__).resolve().parents[1] / "src" / "ema_fs"
# Directories under SOURCE_DIRECTORY, from the lowest layer to the highest.
LAYERS = (
    "common",
    "kernels",
    "collective",
    "data",
    "screening",
    "predict",
    "tree",
    "tree/cpu",
    "tree/gpu",
    "tree/distributed",
    "io",
    "boosting",
    "c_api",
)
TOP_LEVEL_FILE_LAYERS = {"c_api.h": "c_api"}
INCLUDE_PATTERN = re.compile(r'\s*#\s*include\s*(?:[<"]ema_fs/(?P<rooted>[^>"]+)[>"]|"(?P<relative>[^"]+)")')


def find_layer(path: str) -> str | None:
    """Return the layer of `path`, which is relative to the source directory: its nearest ancestor in LAYERS."""
    ancestors = map(str, PurePosixPath(path).parents)
    return next((ancestor for ancestor in ancestors if ancestor in LAYERS), TOP_LEVEL_FILE_LAYERS.get(path))


def read_includes(source_directory: Path, path: str) -> Iterator[tuple[int, str]]:
    """Yield the line number and the header path, relative to `source_directory`, of each project include in `path`."""
    lines = (source_directory / path).read_text(encoding="utf-8", errors="replace").splitlines()
    for line_number, line in enumerate(lines, 1):
        if match := INCLUDE_PATTERN.match(line):
            header = posixpath.normpath(match["rooted"] or posixpath.join(posixpath.dirname(path), match["relative"]))
            if match["rooted"] or (source_directory / header).is_file():
                yield line_number, header


def find_violations(source_directory: Path) -> Iterator[str]:
    """Yield a message for each file outside the layers and for each include of a higher or unknown layer."""
    for file in sorted(source_directory.rglob("*")):
        if not file.is_file() or file.name.startswith("."):
            continue
        path = file.relative_to(source_directory).as_posix()
        layer = find_layer(path)
        if layer is None:
            yield f"{file}: file is not in a layer directory"
            continue
        for line_number, header in read_includes(source_directory, path):
            header_layer = find_layer(header)
            if header_layer is None:
                yield f"{file}:{line_number}: ema_fs/{header} is not in a layer directory"
            elif LAYERS.index(header_layer) > LAYERS.index(layer):
                yield f"{file}:{line_number}: layer {layer} includes ema_fs/{header} from higher layer {header_layer}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "source_directory", nargs="?", type=Path, default=SOURCE_DIRECTORY, help="default: ema_fs_patch/src/ema_fs"
    )
    source_directory = parser.parse_args().source_directory
    if not source_directory.is_dir():
        parser.error(f"{source_directory} is not a directory")
    if violations := list(find_violations(source_directory)):
        sys.exit("\n".join([*violations, f"Layers, from lowest to highest: {', '.join(LAYERS)}"]))


if __name__ == "__main__":
    main()
