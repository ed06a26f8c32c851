"""Writes this environment's place into the files that embed one. It runs without this, through bin/python."""

from __future__ import annotations

import json
import os
import shutil
import sys

SETTINGS = json.loads(r"""{"movable": "", "files": []}""")


def relocated(content: bytes, slots: list[list[int]], old: bytes, new: bytes) -> bytes:
    if not slots:
        return content.replace(old, new)
    result = bytearray(content)
    for offset, size in slots:
        text = content[offset : offset + size].split(b"\0")[0].replace(old, new)
        if len(text) < size:
            result[offset : offset + size] = text.ljust(size, b"\0")
    return bytes(result)


def main() -> None:
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    if "--version" in sys.argv or "--help" in sys.argv or "-h" in sys.argv:
        print("conda-unpack, from envship:", __doc__)
        return
    for name, slots in SETTINGS["files"] if os.access(prefix, os.W_OK) else []:
        path = os.path.join(prefix, name)
        with open(path, "rb") as old, open(path + ".unpacking", "wb") as new:
            new.write(relocated(old.read(), slots, os.fsencode(SETTINGS["movable"]), os.fsencode(prefix)))
        shutil.copymode(path, new.name)
        os.replace(new.name, path)


main()
