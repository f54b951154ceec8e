"""The upstream code that this project replaces. It is deleted just before its patch applies, so no patch quotes it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

MANIFEST_PATH = Path(__file__).resolve().parents[1] / "replaced.txt"


class Region(NamedTuple):
    patch_name: str  # as in the series file
    file: str
    selector: str  # in the syntax that replaced.txt documents; empty for the whole file

    def __str__(self) -> str:
        return f"{self.file}: {self.selector}" if self.selector else self.file


def read_regions() -> Iterator[Region]:
    patch_name = ""
    for line in MANIFEST_PATH.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            patch_name = line.strip("[] ")
        elif line.strip() and not line.startswith("#"):
            file, _, selector = line.partition(": ")
            yield Region(patch_name, file, selector)


def read_patch_regions(patch_name: str) -> list[Region]:
    return [region for region in read_regions() if region.patch_name == patch_name]


def _get_indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _find_line(lines: list[str], start: int, prefix: str, max_indentation: int | None = None) -> int:
    """Return the index of the first line from `start` that begins with `prefix`, ignoring its indentation."""
    for index, line in enumerate(lines[start:], start):
        if line.lstrip().startswith(prefix) and (max_indentation is None or _get_indentation(line) <= max_indentation):
            return index
    raise LookupError(f"No line after line {start} begins with {prefix!r}")


def locate_region(region: Region, lines: list[str]) -> slice:
    """Return the range of `lines` that `region` selects. Raises LookupError if the selector does not match."""
    if not region.selector:
        return slice(0, len(lines))
    start = -1
    for prefix in region.selector.split(" > "):
        start = _find_line(lines, start + 1, prefix)
    if lines[start].startswith("#define"):
        last = start
        while lines[last].endswith("\\\n"):
            last += 1
    else:
        last = _find_line(lines, start, "}", _get_indentation(lines[start]))
    return slice(start, last + 1)


def delete_regions(source_root: Path, regions: Iterable[Region]) -> dict[Region, list[str] | None]:
    """Delete `regions` from the files in `source_root`. Returns the lines of each, or None if it was not found."""
    original_lines: dict[Region, list[str] | None] = {}
    for region in regions:
        try:
            lines = (source_root / region.file).read_text(encoding="utf-8").splitlines(keepends=True)
            span = locate_region(region, lines)
        except (FileNotFoundError, LookupError):
            original_lines[region] = None
            continue
        original_lines[region] = lines[span]
        # A wholly replaced file is not deleted: CMakeLists.txt excludes it from the build.
        if region.selector:
            # The blank line that follows is deleted too, or the patch would have to delete it.
            del lines[span.start : span.stop + (lines[span.stop : span.stop + 1] == ["\n"])]
            (source_root / region.file).write_text("".join(lines), encoding="utf-8")
    return original_lines
