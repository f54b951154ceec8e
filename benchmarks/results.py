"""Measurements in JSON Lines format, so that a benchmark can be run in parts, resumed and reported again."""

import json
from pathlib import Path
from typing import Any

type Record = dict[str, Any]

# The fields that identify a measurement. `run` is the repeat index in speed mode, and otherwise the split index.
KEY_FIELDS = ("mode", "learner", "first_rows", "threads", "settings", "workload", "trainer", "run")
# The fields that store the learning curves for the base and the tuned parameters.
BASE_CURVE = "usual"
TUNED_CURVE = "tuned"


def _make_key(record: Record) -> str:
    return json.dumps([record[field] for field in KEY_FIELDS], sort_keys=True)


class ResultStore:
    """The latest record of each measurement. If `path` is not None, records are loaded from it and appended to it."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path and path.exists() else []
        self._records = {_make_key(record): record for record in map(json.loads, lines)}

    def __contains__(self, record: Record) -> bool:
        return _make_key(record) in self._records

    def add_record(self, record: Record) -> None:
        self._records[_make_key(record)] = record
        if self._path:
            with self._path.open("a") as file:
                print(json.dumps(record), file=file)

    def select_records(self, **fields: Any) -> list[Record]:
        return [record for record in self._records.values() if all(record[k] == v for k, v in fields.items())]


def group_records(records: list[Record], field: str) -> dict[Any, list[Record]]:
    groups: dict[Any, list[Record]] = {}
    for record in records:
        groups.setdefault(record[field], []).append(record)
    return groups
