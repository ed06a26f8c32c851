from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from envship._command import flags, run


class Packed(NamedTuple):
    path: Path
    size: int
    unpacked_size: int
    packages: int
    reused: int


class Published(NamedTuple):
    uri: str
    size: int
    uploaded_bytes: int
    python: str
    packages: dict[str, str]


def pack(
    output: str | os.PathLike[str],
    env: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    packages: Sequence[str] = (),
    **options: object,
) -> Packed:
    """`envship pack`. Further keywords are its flags, such as `python="3.12"` or `force=True`."""
    result = run("pack", flags(output=output, env=env, format=format, with_=packages, **options))
    return Packed(Path(result["path"]), *(result[field] for field in Packed._fields[1:]))


def publish(
    store: str | os.PathLike[str],
    env: str | os.PathLike[str] | None = None,
    *,
    packages: Sequence[str] = (),
    **options: object,
) -> Published:
    """`envship publish`. Further keywords are its flags."""
    result = run("publish", flags(store=store, env=env, with_=packages, **options))
    return Published(*(result[field] for field in Published._fields))
