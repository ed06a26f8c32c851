"""%envship install PACKAGE..., uninstall PACKAGE..., list, and attach [SOURCE]."""

from __future__ import annotations

import shlex
from typing import Any

from envship import _live
from envship._command import EnvshipError


def register(shell: Any) -> None:
    def envship(line: str) -> object:
        from IPython.core.error import UsageError
        from pyspark.sql import SparkSession

        action, *words = shlex.split(line) or [""]
        spark = shell.user_ns.get("spark") or SparkSession.getActiveSession()
        if spark is None:
            raise UsageError("there is no Spark session yet; start one with envship.session(SparkSession.builder)")
        packages = [word for word in words if word not in ("-U", "--upgrade")]
        try:
            if action == "install" and packages:
                return _live.install(spark, *packages, upgrade=packages != words)
            if action == "uninstall" and packages:
                return _live.uninstall(spark, *packages)
            if action == "attach" and len(words) < 2:
                _live.attach(spark, *words)
            elif action != "list":
                raise UsageError(__doc__)
            return _live.list_packages(spark)
        except EnvshipError as error:
            raise UsageError(str(error)) from None

    envship.__doc__ = __doc__
    shell.register_magic_function(envship, "line", "envship")
