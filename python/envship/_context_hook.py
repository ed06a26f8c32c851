"""Gives SparkContext the methods of Hortonworks' and EMR's run-time virtualenv. A .pth file imports this."""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from envship import _live


def install_packages(context: Any, packages: str | list[str]) -> None:
    _live.install(context, *([packages] if isinstance(packages, str) else packages))


def install_pypi_package(context: Any, package: str, index_url: str | None = None) -> None:
    _live.install(context, package, index_url=index_url)


def uninstall_package(context: Any, package: str) -> None:
    _live.uninstall(context, package)


def list_packages(context: Any) -> None:
    print(_live.list_packages(context))


class AfterPyspark:
    """Waits for the job to import pyspark, which is not on every interpreter's path."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "pyspark":
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec is not None:
            self.loader: Any = spec.loader
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self.loader  # type: ignore[union-attr]
        # Before Python 3.10 a zip's loader has no exec_module.
        exec(self.loader.get_code(module.__name__), vars(module))
        for method in (install_packages, install_pypi_package, uninstall_package, list_packages):
            setattr(module.SparkContext, method.__name__, method)


sys.meta_path.insert(0, AfterPyspark())
