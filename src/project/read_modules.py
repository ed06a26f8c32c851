"""Follows a job's imports through its own folder, without running it. Prints JSON. Python 3.7 or later."""

from __future__ import annotations

import ast
import json
import os
import sys
from collections.abc import Iterator

ARROW_NAMES = {
    *("pandas_udf", "toPandas", "applyInPandas", "applyInPandasWithState", "mapInPandas", "pandas_api"),
    *("arrow_udf", "toArrow", "applyInArrow", "mapInArrow", "useArrow", "predict_batch_udf"),
}
IMPORT_FAILURES = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


def catches_import_errors(statement: ast.AST) -> bool:
    if isinstance(statement, ast.With):
        guards: list[ast.AST | None] = [item.context_expr for item in statement.items]
    else:
        handlers = getattr(statement, "handlers", [])
        guards = [handler.type for handler in handlers if not isinstance(handler.body[-1], ast.Raise)]
    return any(
        guard is None or any(getattr(part, "id", "") in IMPORT_FAILURES for part in ast.walk(guard)) for guard in guards
    )


def is_conditional(statement: ast.AST) -> bool:
    """Whether the statement's imports may never run. The usual test for the main module always passes."""
    if isinstance(statement, ast.If):
        return "__main__" not in ast.dump(statement.test)
    return isinstance(statement, ast.ExceptHandler) or catches_import_errors(statement)


def nodes(tree: ast.AST, optional: bool) -> Iterator[tuple[ast.AST, bool]]:
    pending = [(tree, optional)]
    while pending:
        node, optional = pending.pop()
        yield node, optional
        optional = optional or is_conditional(node)
        pending.extend((child, optional) for child in reversed(list(ast.iter_child_nodes(node))))


def literal(node: ast.AST) -> str:
    value = vars(node).get("value", vars(node).get("s"))
    return value if isinstance(value, str) else ""


def imported_by(node: ast.AST, package: list[str]) -> tuple[str, list[str]]:
    """The module that a node imports from, and the names that it takes, which may be modules too."""
    if isinstance(node, ast.ImportFrom):
        base = package[: len(package) - node.level + 1] if node.level else []
        return ".".join([*base, *filter(None, [node.module])]), [alias.name for alias in node.names]
    if isinstance(node, ast.Call) and node.args:
        function = getattr(node.func, "attr", getattr(node.func, "id", ""))
        if function in ("import_module", "__import__") and not literal(node.args[0]).startswith("."):
            return literal(node.args[0]), []
        if function == "load" and getattr(getattr(node.func, "value", None), "id", "") == "spacy":
            return literal(node.args[0]) if "_core_" in literal(node.args[0]) else "", []
    return "", []


class Scanner:
    def __init__(self) -> None:
        self.local: set[str] = set()
        self.absent: set[str] = set()
        self.scanned: dict[str, bool] = {}
        self.imports: list[dict[str, object]] = []
        self.syntax_errors: list[dict[str, object]] = []
        self.uses_arrow = False
        self.edits_path = False

    def exists(self, path: str) -> bool:
        if not os.path.isfile(path):
            self.absent.add(path)
        return path not in self.absent

    def follow(self, module: str, optional: bool) -> bool:
        """Scans the local files that importing `module` runs, and says whether there are any."""
        parts = module.split(".")
        stems = ["/".join(parts[: count + 1]) for count in range(len(parts))]
        files = [file for stem in stems for file in (stem + "/__init__.py", stem + ".py") if self.exists(file)]
        files += [file for file in os.listdir(".") if file.startswith(parts[0] + ".") and file.endswith(".so")]
        for file in files:
            self.local.add(file.split("/")[0])
            if file.endswith(".py"):
                self.scan(file, optional)
        return bool(files)

    def record(self, module: str, names: list[str], file: str, line: int, optional: bool) -> None:
        found = [self.follow(name, optional) for name in [module, *(f"{module}.{name}" for name in names)]]
        self.uses_arrow |= module.startswith("pyspark.pandas") or (module == "pyspark" and "pandas" in names)
        self.uses_arrow |= not ARROW_NAMES.isdisjoint(names)
        if not any(found) and module.split(".")[0] not in sys.builtin_module_names:
            self.imports.append({"module": module, "file": file, "line": line, "optional": optional})

    def scan(self, file: str, optional: bool) -> None:
        if file in self.scanned and (optional or not self.scanned[file]):
            return
        self.scanned[file] = optional
        try:
            with open(file, "rb") as source:
                tree = ast.parse(source.read(), file)
        except (SyntaxError, ValueError, RecursionError) as error:
            line, message = getattr(error, "lineno", 0) or 0, getattr(error, "msg", str(error))
            self.syntax_errors.append({"file": file, "line": line, "message": message, "optional": optional})
            return
        for node, may_fail in nodes(tree, optional):
            self.uses_arrow |= getattr(node, "attr", getattr(node, "arg", "")) in ARROW_NAMES
            self.edits_path |= getattr(node, "attr", "") in (
                "addPyFile",
                "addArtifacts",
                "install_packages",
                "install_pypi_package",
            )
            self.edits_path |= isinstance(node, ast.Attribute) and (getattr(node.value, "id", ""), node.attr) == (
                "sys",
                "path",
            )
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.record(alias.name, [], file, node.lineno, may_fail)
            module, names = imported_by(node, file.split("/")[:-1])
            if module:
                self.record(module, names, file, getattr(node, "lineno", 0), may_fail)

    def scan_unreached(self) -> None:
        """A package travels whole, and may load the rest of itself by name."""
        done: set[str] = set()
        while self.local - done:
            top = min(self.local - done)
            done.add(top)
            for folder, subfolders, files in os.walk(top):
                subfolders[:] = sorted(name for name in subfolders if name.isidentifier())
                for name in sorted(files):
                    if name.endswith(".py"):
                        self.scan(f"{folder}/{name}", optional=True)


sys.setrecursionlimit(20000)
scanner = Scanner()
scanner.scan(sys.argv[1], optional=False)
scanner.scan_unreached()
json.dump(vars(scanner), sys.stdout, default=sorted)
