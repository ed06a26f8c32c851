"""Says what each module imports and which paths it names, without running it. Python 3.7 or later.

stdin has a path on each line. stdout gets a line for each fact, and an empty line after each module. A fact's fields
are separated by tabs: its kind, its line, 1 if it may never run, and up to two texts. facts.hpp lists the kinds.
"""

from __future__ import annotations

# This runs after every edit, and importing `ast` would take longer than all the rest.
import _ast as ast
import re
import sys
from _frozen_importlib_external import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

ARROW_NAMES = {
    *("pandas_udf", "toPandas", "applyInPandas", "applyInPandasWithState", "mapInPandas", "pandas_api"),
    *("arrow_udf", "toArrow", "applyInArrow", "mapInArrow", "useArrow", "predict_batch_udf"),
}
IMPORT_FAILURES = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
BRINGS_MODULES = {"addPyFile", "addArtifacts", "install_packages", "install_pypi_package"}
IS_STANDARD: dict[str, bool] = {}
TAKES_PATHS = {"open", "Path", "join", "joinpath", "with_name", "listdir", "walk", "glob", "abspath", "realpath"}
WRITING_WORDS = ("write", "save", "to_", "mkdir", "makedirs", "rmtree", "remove", "FileHandler", "basicConfig")


def children(node: Any) -> Iterator[Any]:
    for value in vars(node).values():
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield child


def words_in(node: Any) -> set[str]:
    """The names, attributes and strings in an expression."""
    return {name_of(node) or literal(node)}.union(*map(words_in, children(node)))


def name_of(node: Any) -> str:
    return str(getattr(node, "attr", getattr(node, "id", "")))


def literal(node: Any) -> str:
    value = vars(node).get("value", vars(node).get("s"))
    return value if isinstance(value, str) else ""


def pattern(node: Any) -> str:
    """A string that the code builds, with `*` for each part that only running it would tell."""
    if isinstance(node, ast.JoinedStr):
        return "".join(literal(part) or "*" for part in node.values)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return pattern(node.left) + pattern(node.right)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        return pattern(node.left).replace("%s", "*")
    if isinstance(node, ast.Call) and name_of(node.func) == "format" and isinstance(node.func, ast.Attribute):
        return "*".join(part.rpartition("}")[2] for part in pattern(node.func.value).split("{"))
    return literal(node) or "*"


def path_parts(node: Any) -> list[str]:
    """The parts of `a / b` or of `join(a, b)`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return [*path_parts(node.left), *path_parts(node.right)]
    if isinstance(node, ast.Call) and name_of(node.func) in (*TAKES_PATHS, "str"):
        named = node.args[:1] if name_of(node.func) == "open" else node.args
        return [part for argument in named for part in path_parts(argument)] or ["*"]
    return [pattern(node)]


def path_in(node: Any) -> str:
    """The known end of a path, such as "conf/*.yaml" for `ROOT / "conf" / f"{name}.yaml"`."""
    path = "/".join(path_parts(node))
    while path.startswith("*/"):
        path = path[2:]
    return path if path.isprintable() and len(path) < 260 and not path.startswith("*") and "://" not in path else ""


def may_not_run(statement: Any, in_function: bool) -> bool:
    """Whether the statement's imports may fail or never run. The usual tests of `__name__` and of sys.path pass."""
    if isinstance(statement, ast.If):
        words = words_in(statement.test)
        return "__main__" not in words and not {"sys", "path"} <= words
    if isinstance(statement, ast.With):
        guards: list[Any] = [item.context_expr for item in statement.items]
    else:
        # At the top of a module, raising again stops the job. In a function it is how a library asks for an extra.
        handlers = getattr(statement, "handlers", [])
        guards = [handler.type for handler in handlers if in_function or not isinstance(handler.body[-1], ast.Raise)]
    catches = any(guard is None or IMPORT_FAILURES & words_in(guard) for guard in guards)
    return catches or isinstance(statement, ast.ExceptHandler)


def is_standard(name: str) -> bool:
    """This interpreter was started with nothing on its path but the standard library."""
    if name not in IS_STANDARD:
        IS_STANDARD[name] = bool(name and PathFinder.find_spec(name))
    return IS_STANDARD[name]


def module_named_by(call: Any) -> str:
    """What `import_module` is given, with its `package` applied where that is written out."""
    name = pattern(call.args[0])
    packages = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "package")]
    return literal(packages[0]) + name if packages and name.startswith(".") and not name.startswith("..") else name


def is_sys_path(node: Any) -> bool:
    return isinstance(node, ast.Attribute) and (name_of(node.value), node.attr) == ("sys", "path")


def writes(call: Any) -> bool:
    """A path that the job writes need not travel, though an earlier run has left a file there."""
    if name_of(call.func) == "open":
        modes = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
        return any(literal(mode)[:1] in ("w", "a", "x") for mode in modes)
    return any(word.startswith(WRITING_WORDS) for word in words_in(call.func))


class Reader:
    def __init__(self) -> None:
        self.facts: dict[str, None] = {}  # A set that keeps its order.
        self.in_function = False

    def add(self, kind: str, line: int = 0, optional: bool = False, text: str = "", more: str = "") -> None:
        self.facts[f"{kind}\t{line}\t{int(optional)}\t{text}\t{more}\n"] = None

    def add_import(self, module: str, names: list[str], line: int, optional: bool) -> None:
        if module.startswith("pyspark.pandas") or (module == "pyspark" and "pandas" in names) or ARROW_NAMES & {*names}:
            self.add("a")
        top = module.split(".")[0]
        if top not in sys.builtin_module_names:
            self.add("b" if is_standard(top) else "i", line, optional, module, ",".join(names))

    def read_call(self, call: Any, optional: bool) -> None:
        function = name_of(call.func)
        owner = getattr(call.func, "value", None)
        first = module_named_by(call)
        if function in ("import_module", "__import__", "run_module") and first.isprintable():
            if "*" in first:
                package, dot, _ = first.partition("*")[0].rpartition(".")
                self.add("n", call.lineno, True, package if package.strip(".") else package + dot)
            else:
                self.add_import(first, [], call.lineno, optional)
        elif function == "load" and name_of(owner) == "spacy" and "_core_" in literal(call.args[0]):
            self.add_import(first, [], call.lineno, optional)
        elif function in ("insert", "append") and is_sys_path(owner):
            self.add(
                "f" if function == "insert" else "l", call.lineno, optional or self.in_function, path_in(call.args[-1])
            )

    def read_path(self, node: Any) -> bool:
        """Says whether the node is a path, so that its parts are none by themselves."""
        is_built = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)
        is_built = is_built or (isinstance(node, ast.Call) and name_of(node.func) in TAKES_PATHS)
        path = path_in(node) if is_built or literal(node) or isinstance(node, (ast.JoinedStr, ast.BinOp)) else ""
        # Any word may be a column's name, so a bare string counts only if it has a folder or a suffix.
        if path.strip("./*") and (is_built or (" " not in path and ("/" in path or "." in path))):
            self.add("p", node.lineno, path_parts(node)[0].startswith("*"), path)
            return True
        return False

    def read(self, node: Any, optional: bool, has_paths: bool) -> None:
        name = getattr(node, "attr", None) or getattr(node, "arg", None)
        if name in ARROW_NAMES:
            self.add("a")
        if name in BRINGS_MODULES or is_sys_path(node):
            self.add("e")
        if isinstance(node, ast.Import):
            for alias in node.names:
                self.add_import(alias.name, [], node.lineno, optional)
        elif isinstance(node, ast.ImportFrom):
            names = [alias.name for alias in node.names]
            self.add_import("." * node.level + (node.module or ""), names, node.lineno, optional)
        elif isinstance(node, ast.Call) and node.args:
            self.read_call(node, optional)
        is_output = has_paths and isinstance(node, ast.Call) and writes(node)
        has_paths = has_paths and not (isinstance(node, ast.expr) and not is_output and self.read_path(node))
        optional = optional or (isinstance(node, (ast.stmt, ast.ExceptHandler)) and may_not_run(node, self.in_function))
        outer, self.in_function = self.in_function, self.in_function or isinstance(node, ast.FunctionDef)
        for child in children(node):
            self.read(child, optional, has_paths and not (is_output and child is not node.func))
        self.in_function = outer


# print and exec as statements, commas in except and raise, and old spellings of operators, strings and numbers.
PYTHON_2 = r"""(^|:)\s*(print|exec)\s+[^\s(=]|^\s*except\s[^(]+,\s*\w+\s*:|^\s*raise\s+\w+\s*,|<>|\bur['"]|\b\d+L\b"""


def facts_of(path: bytes) -> str:
    reader = Reader()
    try:
        with open(path, "rb") as source:
            reader.read(compile(source.read(), path, "exec", ast.PyCF_ONLY_AST), optional=False, has_paths=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        message = " ".join(getattr(error, "msg", str(error)).split())
        is_old = re.search(PYTHON_2, getattr(error, "text", None) or "")
        reader.add("2" if is_old else "s", getattr(error, "lineno", 0) or 0, False, message)
    return "".join(reader.facts)


def main() -> None:
    sys.setrecursionlimit(20000)
    for line in sys.stdin.buffer:
        sys.stdout.buffer.write((facts_of(line[:-1]) + "\n").encode(errors="replace"))
