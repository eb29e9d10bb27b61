"""Atomic writes: a file is either complete or absent."""

import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

PARTIAL_FILE_PATTERN = f".{'[0-9a-f]' * 32}.partial"
# Called with each path before it is written. The job runner uses them to record a job's outputs.
write_hooks: list[Callable[[Path], None]] = []


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that is renamed to `path` once it is complete and on disk."""
    for hook in write_hooks:
        hook(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with open_atomic(path) as stream:
        stream.write(text.encode())


def write_json(path: Path, content: Any) -> None:
    """Write `content` to `path` atomically. NumPy arrays become lists; floats round-trip."""
    text = json.dumps(content, ensure_ascii=False, indent=1, default=lambda array: array.tolist())
    write_text(path, text + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
