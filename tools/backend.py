"""The build backend (PEP 517). The wheel holds the command, its helper programs and their libraries."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import platform
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import build
import toolchain
from toolchain import ROOT

VERSION = (ROOT / "CMakeLists.txt").read_text().partition("project(envship VERSION ")[2].split()[0]
TAG = f"py3-none-manylinux_2_17_{platform.machine()}"
HELPERS = f"envship-{VERSION}.data/data/lib/envship"
INFO = f"envship-{VERSION}.dist-info"


def libraries(programs: list[Path], prefix: Path) -> dict[str, Path]:
    """What the programs need from the toolchain, at any depth. The rest is glibc."""
    found: dict[str, Path] = {}
    pending = list(programs)
    while pending:
        needed = subprocess.check_output([prefix / "bin/patchelf", "--print-needed", pending.pop()], text=True)
        for name in needed.split():
            if name not in found and (prefix / "lib" / name).exists():
                found[name] = prefix / "lib" / name
                pending.append(found[name])
    return found


def files_under(folder: Path, pattern: str = "*") -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.resolve().rglob(pattern)):
        if path.is_file() and "__pycache__" not in path.parts:
            yield path.relative_to(folder.resolve()).as_posix(), path


def contents(scratch: Path) -> Iterator[tuple[str, Path]]:
    prefix = toolchain.listed("build")
    helpers = build.BUILD / "lib/envship"
    # The compiler adds its own library folder to the search path.
    command = scratch / "envship"
    toolchain.run(prefix / f"bin/{platform.machine()}-conda-linux-gnu-strip", "-o", command, build.everything())
    toolchain.run(prefix / "bin/patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib/envship/lib", command)
    yield f"envship-{VERSION}.data/scripts/envship", command
    for name, path in libraries(
        [command, *(helpers / "bin" / name for name in ("uv", "micromamba", "patchelf"))], prefix
    ).items():
        yield f"{HELPERS}/lib/{name}", path
    for folder in ("bin", "python", "share/terminals", "share/zoneinfo"):
        yield from ((f"{HELPERS}/{folder}/{name}", path) for name, path in files_under(helpers / folder))
    yield f"{HELPERS}/share/cacert.pem", helpers / "share/cacert.pem"
    yield from files_under(ROOT / "python")
    yield f"{INFO}/licenses/LICENSE", ROOT / "LICENSE"
    yield f"{INFO}/licenses/NOTICE", ROOT / "NOTICE"


def metadata() -> dict[str, str]:
    return {
        f"{INFO}/METADATA": f"Metadata-Version: 2.4\nName: envship\nVersion: {VERSION}\n"
        "Summary: The fat JAR for PySpark\nLicense-Expression: Apache-2.0\nRequires-Python: >=3.8\n"
        f"Description-Content-Type: text/markdown\n\n{(ROOT / 'README.md').read_text()}",
        f"{INFO}/WHEEL": f"Wheel-Version: 1.0\nGenerator: envship\nRoot-Is-Purelib: false\nTag: {TAG}\n",
    }


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    name = f"envship-{VERSION}-{TAG}.whl"
    Path(wheel_directory).mkdir(parents=True, exist_ok=True)
    record = io.StringIO()
    with tempfile.TemporaryDirectory(dir=wheel_directory) as scratch:
        with zipfile.ZipFile(Path(scratch, name), "w") as wheel:

            def add(path: str, data: bytes, mode: int = 0o644) -> None:
                member = zipfile.ZipInfo(path, (2000, 1, 1, 0, 0, 0))
                member.external_attr = (0o100000 | mode) << 16
                wheel.writestr(member, data, zipfile.ZIP_DEFLATED)
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
                csv.writer(record).writerow([path, f"sha256={digest}", len(data)])

            for path, source in contents(Path(scratch)):
                add(path, source.read_bytes(), 0o755 if source.stat().st_mode & 0o100 else 0o644)
            for path, text in metadata().items():
                add(path, text.encode())
            add(f"{INFO}/RECORD", f"{record.getvalue()}{INFO}/RECORD,,\r\n".encode())
        Path(scratch, name).replace(Path(wheel_directory, name))
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"envship-{VERSION}.tar.gz"
    package_info = f"--add-virtual-file=envship-{VERSION}/PKG-INFO:{metadata()[f'{INFO}/METADATA']}"
    output = Path(sdist_directory, name).resolve()
    toolchain.run("git", "-C", ROOT, "archive", f"--prefix=envship-{VERSION}/", package_info, "-o", output, "HEAD")
    return name
