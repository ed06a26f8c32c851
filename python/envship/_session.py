"""What must happen inside the process that holds a Spark session: pointing it at another launcher."""

from __future__ import annotations

import atexit
import gc
import importlib
import os
import subprocess
import sys
from typing import Any

from envship._command import EnvshipError, executable

SQL_PYTHON = "spark.sql.execution.pyspark.python"


class Session:
    """A classic or Connect session, and the environment that its tasks get."""

    def __init__(self, spark: Any, context: Any) -> None:
        self.spark = spark
        self.context = context  # None over Spark Connect.
        self.launcher = ""
        self.packages: dict[str, str] = {}
        self.sent: set[str] = set()
        self.driver_site = ""
        self.holders: list[subprocess.Popen[str]] = []

    @staticmethod
    def of(spark: Any) -> Session:
        """Takes a SparkSession or a SparkContext."""
        if not hasattr(type(spark), "version"):
            raise EnvshipError("the first argument is not a SparkSession", 'write envship.install(spark, "NAME")')
        is_connect = ".connect." in type(spark).__module__
        context = None if is_connect else getattr(spark, "sparkContext", spark)
        owner = spark if is_connect else context
        if "_envship" not in vars(owner):
            vars(owner)["_envship"] = Session(spark, context)
        state: Session = vars(owner)["_envship"]
        if spark is not context:
            state.spark = spark
        return state

    def inherit_launcher(self) -> None:
        """Under `envship submit` the driver and the executors have one already, and its layers."""
        launcher = os.environ.get("ENVSHIP_LAUNCHER", "")
        workers = self.spark.conf.get(SQL_PYTHON, None) if self.context is None else self.context.pythonExec
        if not self.launcher and launcher and os.path.basename(launcher) == os.path.basename(workers or ""):
            self.launcher = launcher

    def adopt(self, plan: dict[str, Any]) -> None:
        """Notes what the executors have already."""
        self.launcher = plan["launcher"]
        self.packages = plan["packages"]
        self.sent.update(os.path.basename(path) for path in [*plan["layers"], plan["launcher"]])

    def switch(self, plan: dict[str, Any]) -> None:
        """Sends the files that the executors lack. Only then do later tasks get the new launcher."""
        on_this_machine = self.context is not None and self.context.master.startswith("local")
        new = [path for path in [*plan["layers"], plan["launcher"]] if os.path.basename(path) not in self.sent]
        if self.context is None and new:
            self.spark.addArtifacts(*new, file=True)
        elif not on_this_machine:
            for path in new:
                self.context.addFile(path)
        if self.context is not None and not on_this_machine:
            hold_driver_link(plan)
        self.adopt(plan)
        self.use(plan["launcher"] if on_this_machine else "./" + os.path.basename(plan["launcher"]))

    def use(self, python: str) -> None:
        sql = (
            self.spark if self.spark is not self.context else sys.modules["pyspark.sql"].SparkSession.getActiveSession()
        )
        if sql is not None:
            sql.conf.set(SQL_PYTHON, python)
        if self.context is not None:
            self.context.pythonExec = python
            forget_bound_functions()

    def extract_here(self, launcher: str) -> str:
        """Returns the environment's site-packages. A child process keeps it from eviction while this one lives."""
        script = "import os, sys; print(os.path.dirname(os.__file__) + '/site-packages', flush=True); sys.stdin.read()"
        holder = subprocess.Popen(
            [launcher, "-S", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        site = holder.stdout.readline().strip() if holder.stdout else ""
        if not site:
            raise EnvshipError("the new environment does not start on the driver", "the launcher's message is above")
        self.holders.append(holder)
        return site

    def import_from(self, site: str) -> None:
        if self.driver_site in sys.path:
            sys.path.remove(self.driver_site)
        installed = [index for index, path in enumerate(sys.path) if path.endswith("-packages")]
        sys.path.insert(min(installed, default=len(sys.path)), site)
        self.driver_site = site
        importlib.invalidate_caches()


def forget_bound_functions() -> None:
    """A UDF or an RDD that has run once remembers its interpreter. A cached RDD keeps it, and so its data."""
    for found in [item for item in gc.get_objects() if type(item).__name__ in ("PipelinedRDD", "UserDefinedFunction")]:
        state = vars(found)
        for name in ("_jrdd_val", "_judf_placeholder"):
            if name in state and not state.get("is_cached") and not state.get("is_checkpointed"):
                state[name] = None


def hold_driver_link(plan: dict[str, Any]) -> None:
    """Keeps the link that the plan asks for beside the driver, until this process ends."""
    if plan["driver_link"]:
        command = [executable(), "driver-link", plan["driver_link"], plan["launcher"]]
        # In a session of its own, so that interrupting a cell does not end it.
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        if holder.stdout:
            holder.stdout.readline()
        atexit.register(holder.communicate)
