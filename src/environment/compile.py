"""Compiles the modules on stdin, each a name and a source. Runs under the packed interpreter: 3.7 or later."""

import _imp
import gc
import marshal
import sys
from _frozen_importlib_external import MAGIC_NUMBER


def read_field() -> bytes:
    return sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(4), "little"))


def bytecode(name: bytes, source: bytes) -> bytes:
    try:
        code = compile(source, name.decode(errors="replace"), "exec", dont_inherit=True, optimize=0)
    except Exception:  # Packages hold templates and Python 2 files, which are never imported.
        return b""
    source_hash = _imp.source_hash(int.from_bytes(MAGIC_NUMBER, "little"), source)
    return MAGIC_NUMBER + b"\3\0\0\0" + source_hash + marshal.dumps(code)


gc.disable()
for module in iter(read_field, b""):
    compiled = bytecode(module, read_field())
    sys.stdout.buffer.write(len(compiled).to_bytes(4, "little") + compiled)
