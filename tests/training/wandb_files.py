"""Reading back what the W&B client wrote offline. It has no reader of its own."""

import json
import struct
from pathlib import Path

import wandb
from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, struct.Struct("<IHB")
WHOLE, LAST = 1, 4


class OfflineRun:
    def __init__(self, file: Path):
        self.files = file.with_name("files")
        self.records = list(_records(file.read_bytes()))
        self.run = self.of_kind("run")[0]
        self.history = [_values(row.item) for row in self.of_kind("history")]
        self.summary = _values(item for one in self.of_kind("summary") for item in one.update)
        changes = [self.run.config, *self.of_kind("config")]
        self.config = _values(item for one in changes for item in one.update)
        self.models = [one for one in self.of_kind("artifact") if one.type == "model"]

    @classmethod
    def all_in(cls, folder: Path):
        wandb.teardown()  # in 0.30, the file may not be whole until the client's process has ended
        return list(map(cls, sorted(folder.glob("wandb/offline-run-*/run-*.wandb"))))

    def of_kind(self, kind):
        return [getattr(one, kind) for one in self.records if one.WhichOneof("record_type") == kind]

    def curve(self, name):
        return [(row["trainer/global_step"], row[name]) for row in self.history if name in row]

    def tables(self):
        """Each table's rows, with the file of its picture in place of each image."""
        for artifact in self.of_kind("artifact"):
            files = {entry.path: Path(entry.local_path) for entry in artifact.manifest.contents}
            for name in (name for name in files if name.endswith(".table.json")):
                table = json.loads(files[name].read_text())
                rows = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
                yield [row | {"image": row["image"] and files[row["image"]["path"]]} for row in rows]


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def _records(data):
    """LevelDB's log format, after a header of seven bytes: pieces that never cross a block."""
    place, pieces = 7, b""
    while place < len(data):
        if (left := BLOCK - place % BLOCK) < HEADER.size:
            place += left
            continue
        _, length, kind = HEADER.unpack_from(data, place)
        place += HEADER.size + length
        pieces += data[place - length : place]
        if kind in (WHOLE, LAST):
            yield Record.FromString(pieces)
            pieces = b""
