"""What must happen inside the process that holds a Spark session: pointing it at another launcher."""

from __future__ import annotations

import atexit
import gc
import importlib
import os
import subprocess
import sys
import threading
from typing import Any, Callable

from envship._command import EnvshipError, executable
from envship._project import Project

SQL_PYTHON = "spark.sql.execution.pyspark.python"


class Session:
    """A classic or Connect session, and the environment that its tasks get."""

    def __init__(self, spark: Any, context: Any) -> None:
        self.spark = spark
        self.context = context  # None over Spark Connect.
        self.launcher = ""
        self.packages: dict[str, str] = {}
        self.sent: set[str] = set()
        self.project: Project | None = None
        self.changes: list[dict[str, Any]] = []  # The options of each `install` and `uninstall`.
        self.is_watching = False
        self.link_holder: subprocess.Popen[bytes] | None = None
        atexit.register(self.release_driver_link)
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
        if self.project is not None:
            self.project.note_sent(plan["watch"], plan["started"])

    def before_new_tasks(self, action: Callable[[], None]) -> None:
        """Calls `action` before each cell of a notebook, and whenever PySpark is about to send a function."""
        if self.is_watching:
            return
        self.is_watching = True
        running = threading.Lock()

        def once_at_a_time(*_: object) -> None:
            if not self.has_stopped() and running.acquire(blocking=False):
                try:
                    action()
                finally:
                    running.release()

        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if shell is not None:
            shell.events.register("pre_run_cell", once_at_a_time)
        if self.context is None:
            watch_connect_requests(self.spark, once_at_a_time)
        else:
            watch_workers_python(self.context, once_at_a_time)

    def has_stopped(self) -> bool:
        return bool(getattr(self.spark, "is_stopped", False) if self.context is None else self.context._jsc is None)

    def switch(self, plan: dict[str, Any]) -> None:
        """Sends the files that the executors lack. Only then do later tasks get the new launcher."""
        on_this_machine = self.context is not None and self.context.master.startswith("local")
        new = [path for path in [*plan["layers"], plan["launcher"]] if os.path.basename(path) not in self.sent]
        if self.context is None and new:
            self.spark.addArtifacts(*new, file=True)
        elif not on_this_machine:
            for path in new:
                self.context.addFile(path)
        is_same = plan["launcher"] == self.launcher
        self.adopt(plan)
        if is_same:
            return
        if self.context is not None and not on_this_machine:
            self.hold_driver_link(plan)
        self.use(plan["launcher"] if on_this_machine else "./" + os.path.basename(plan["launcher"]))

    def hold_driver_link(self, plan: dict[str, Any]) -> None:
        """Keeps the link that the plan asks for beside the driver, until the next plan or the end of this process."""
        self.release_driver_link()
        if plan["driver_link"]:
            command = [executable(), "driver-link", plan["driver_link"], plan["launcher"]]
            # In a session of its own, so that interrupting a cell does not end it.
            holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
            if holder.stdout:
                holder.stdout.readline()
            self.link_holder = holder

    def release_driver_link(self) -> None:
        if self.link_holder is not None:
            # Closing its stdin would not end it while a forked child has a copy of that.
            self.link_holder.terminate()
            self.link_holder.communicate()
            self.link_holder = None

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


def watch_workers_python(context: Any, action: Callable[[], None]) -> None:
    """PySpark reads `pythonExec` for each function that it sends, which is the last moment to change it."""

    def read(_: object) -> str:
        action()
        return str(vars(context)["pythonExec"])

    watched = property(read, lambda _, python: vars(context).update(pythonExec=python))
    context.__class__ = type(type(context).__name__, (type(context),), {"pythonExec": watched})


def watch_connect_requests(spark: Any, action: Callable[[], None]) -> None:
    """The server chooses the workers' Python as it plans a query, and every query starts with this request."""
    make_request = spark.client._execute_plan_request_with_metadata

    def watched(*arguments: object, **options: object) -> object:
        action()
        return make_request(*arguments, **options)

    spark.client._execute_plan_request_with_metadata = watched


def forget_bound_functions() -> None:
    """A UDF or an RDD that has run once remembers its interpreter. A cached RDD keeps it, and so its data."""
    for found in [item for item in gc.get_objects() if type(item).__name__ in ("PipelinedRDD", "UserDefinedFunction")]:
        state = vars(found)
        for name in ("_jrdd_val", "_judf_placeholder"):
            if name in state and not state.get("is_cached") and not state.get("is_checkpointed"):
                state[name] = None
