"""The formatters, linters, tests, fuzzers and benchmarks."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import IO

import build
import layering
import toolchain
from toolchain import ROOT

CORES = len(os.sched_getaffinity(0))
# ThreadSanitizer cannot start where addresses are very random.
PLAIN_ADDRESSES = ("setarch", "--addr-no-randomize")


def run(*command: str | Path, output: IO[str] | None = None) -> None:
    with_tools = toolchain.on_path(toolchain.python_tools(), toolchain.listed("test"))
    env = {**with_tools, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
    subprocess.run(command, check=True, cwd=ROOT, env=env, stdout=output, stderr=output)


def files(suffix: str, *folders: str) -> list[Path]:
    return sorted(path for folder in folders for path in (ROOT / folder).rglob(f"*{suffix}"))


def cpp_files() -> list[Path]:
    return files("pp", "src", "tests")


def format_code() -> None:
    run("clang-format", "-i", *cpp_files())
    run("ruff", "format", "--quiet")
    run("ruff", "check", "--quiet", "--fix")


def clang() -> Path:
    return toolchain.conda("clang", ["clangxx=22", "compiler-rt=22"])


def clang_flags() -> list[str]:
    """Clang's own headers, then GCC's standard library."""
    prefix = toolchain.listed("build")
    [sysroot] = prefix.glob("*-conda-linux-gnu/sysroot")
    [gcc] = prefix.glob("lib/gcc/*/*")
    return [f"-resource-dir={clang()}/lib/clang/22", f"--sysroot={sysroot}", f"--gcc-install-dir={gcc}", "-w"]


def units() -> dict[Path, list[str]]:
    """What the build hands to the compiler, each with the flags that clang needs to read it."""
    system = [f"-isystem{toolchain.listed('build')}/{folder}" for folder in ("include", "include/libxml2")]
    system += clang_flags()

    def flags(command: str) -> list[str]:
        return [word for word in shlex.split(command) if word.startswith(("-D", "-I", "-std"))] + system

    commands = json.loads((build.BUILD / "compile_commands.json").read_text())
    return {Path(unit["file"]): flags(unit["command"]) for unit in commands}


def clang_tidy() -> None:
    """Over the same groups of files as the compiler."""

    def tidy(unit: Path, flags: list[str]) -> str:
        try:
            run("clang-tidy", "--quiet", "--config-file=.clang-tidy", unit, "--", *flags)
        except subprocess.CalledProcessError:
            return f"clang-tidy has findings in {unit}"
        return ""

    groups = units()
    with ThreadPoolExecutor(CORES) as pool:
        refuse(list(filter(None, pool.map(tidy, groups, groups.values()))))


def opens_its_source(header: Path) -> bool:
    """Such a header is compiled alone whenever its source is."""
    source = header.with_suffix(".cpp")
    if header.suffix != ".hpp" or not source.exists():
        return False
    first = re.search(r'^#include ["<](.*)[">]', source.read_text(encoding="utf-8"), re.MULTILINE)
    return first is not None and header in (ROOT / "src" / first[1], source.parent / first[1])


def compile_alone(paths: list[Path]) -> list[str]:
    """The errors of each file that does not compile by itself. In a group, a neighbour's includes hide its own gaps."""
    groups = units()
    # The unit tests have every flag that the libraries have, and the place of their corpus as well.
    flags = next(flags for unit, flags in groups.items() if "unit-tests.dir" in unit.parts)
    compiler = [f"{toolchain.listed('build')}/bin/ccache", f"{clang()}/bin/clang++", "-fsyntax-only", "-xc++", *flags]
    env = build.variables()

    def errors(path: Path) -> str:
        result = subprocess.run([*compiler, path], cwd=ROOT, env=env, capture_output=True, text=True)
        return f"{path.relative_to(ROOT)} does not compile alone:\n{result.stderr}" if result.returncode else ""

    # The build compiles some files outside any group already, and those for aarch64 need its cross-compiler.
    left = [path for path in paths if path not in groups and path.parent.name != "aarch64"]
    with ThreadPoolExecutor(CORES) as pool:
        return list(filter(None, pool.map(errors, [path for path in left if not opens_its_source(path)])))


def refuse(faults: list[str]) -> None:
    if faults:
        sys.exit("\n".join(faults))


def lint() -> None:
    run("clang-format", "--dry-run", "--Werror", *cpp_files())
    run("ruff", "format", "--check", "--quiet")
    run("ruff", "check", "--quiet")
    run("mypy", "dev", "tools", "python", *files(".py", "src"))
    refuse(layering.faults(ROOT))
    build.command()
    refuse(compile_alone(files("pp", "src", "tests/unit")))
    clang_tidy()


def sanitized(name: str, target: str) -> Path:
    settings = {"ENVSHIP_SANITIZE": "thread" if name == "tsan" else "address,undefined", "CMAKE_CXX_FLAGS": "-O0 -g1"}
    return build.build(target, folder=build.BUILD / name, settings=settings) / "bin" / target


def unit() -> None:
    run(*PLAIN_ADDRESSES, sanitized("asan", "unit-tests"), "--gtest_brief")
    run(*PLAIN_ADDRESSES, sanitized("tsan", "threaded-tests"), "--gtest_brief")


def races(*arguments: str) -> None:
    """The whole command under ThreadSanitizer. The launcher is static, so it stays as it is."""
    build.everything()
    command = sanitized("tsan", "envship")
    for launcher in build.BUILD.glob("lib/envship/bin/launcher-*"):
        shutil.copy(launcher, build.BUILD / "tsan/lib/envship/bin")
    tests = arguments or ("tests/e2e/test_stores.py", "tests/e2e/test_server.py")
    run("env", f"TESTED_ENVSHIP={command}", "TSAN_OPTIONS=halt_on_error=1", *PLAIN_ADDRESSES, "pytest", *tests)


def pytest(folder: str, *arguments: str) -> None:
    build.everything()
    named = any(argument.startswith("tests/") for argument in arguments)
    run("pytest", *([] if named else [folder]), *arguments)


def slow_suites_side_by_side() -> None:
    """Each of them leaves a core idle for much of its time. The second one's report follows the first one's."""
    build.everything()
    with tempfile.TemporaryFile("w+") as report, ThreadPoolExecutor() as pool:
        clusters = pool.submit(run, "pytest", "tests/clusters", "-m", "essential", output=report)
        try:
            run("pytest", "tests/e2e")
        finally:
            wait([clusters])
            report.seek(0)
            print(report.read(), flush=True)
        clusters.result()


def test(suite: str = "", *arguments: str) -> None:
    if suite not in ("", "ci", "lint", "unit", "e2e", "clusters", "races"):
        sys.exit(f"dev: there is no suite `{suite}`; choose ci, lint, unit, e2e, clusters or races")
    if suite == "ci" and arguments:
        sys.exit("dev: `test ci` takes no arguments; name one suite to give them to pytest")
    if suite == "races":
        races(*arguments)
    if suite in ("", "ci", "lint"):
        lint()
    if suite in ("", "ci", "unit"):
        unit()
    if suite == "ci":
        slow_suites_side_by_side()
    if suite in ("", "e2e", "clusters"):
        pytest(f"tests/{suite or 'e2e'}", *arguments)


def fuzz(seconds: str = "60") -> None:
    """libFuzzer comes with clang alone. What it finds lands in tests/corpus, which the unit tests replay."""
    settings = {
        "CMAKE_CXX_COMPILER": str(clang() / "bin/clang++"),
        "CMAKE_CXX_FLAGS": " ".join(["-O1", "-g1", *clang_flags()]),
        "ENVSHIP_SANITIZE": "address,undefined,fuzzer-no-link",
    }
    folder = build.build("fuzzer", folder=build.BUILD / "fuzz", settings=settings)
    (folder / "corpus").mkdir(exist_ok=True)
    limits = [f"-max_total_time={seconds}", "-rss_limit_mb=1024", "-timeout=10", "-max_len=20000"]
    run(folder / "bin/fuzzer", *limits, "-artifact_prefix=tests/corpus/", folder / "corpus", "tests/corpus")


def bench(*names: str) -> None:
    build.everything()
    run("python", "bench/run.py", *names)
