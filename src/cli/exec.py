"""Runs in the environment, once the launcher has activated it, and becomes the command in argv[1:]."""

import os
import shutil
import sys


def refuse(message: str, status: int) -> None:
    print(f"error: {message}\nhint: add the package that has it, with --with NAME or --group NAME", file=sys.stderr)
    sys.exit(status)


def has_another_python(program: str) -> bool:
    with open(program, "rb") as file:
        first = file.readline(200)
    names_one = first.startswith(b"#!") and b"python" in first and b"/env " not in first
    return names_one or os.path.basename(os.path.dirname(program)) == "shims"


def main(name: str) -> None:
    program = shutil.which(name)
    if program is None:
        return refuse(f"there is no command {name}, in the environment or on PATH", 127)
    if "/" not in name and not program.startswith(sys.prefix + "/") and has_another_python(program):
        return refuse(f"{name} is not in the environment, and {program} would run under another Python", 126)
    try:
        os.execv(program, [program, *sys.argv[2:]])
    except OSError as error:
        sys.exit(f"error: cannot run {name}: {error.strerror}\nhint: a script needs a first line such as #!/bin/sh")


main(sys.argv[1])
