"""Sessions whose executors run a shipped environment, and changing it while they run."""

from __future__ import annotations

import html
import os
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from site import getusersitepackages
from typing import Any, Dict, NamedTuple

from envship._command import EnvshipError, flags, run
from envship._project import Project
from envship._session import Session

PYTHON = "{}.{}".format(*sys.version_info)
# With these, the command merges the user's lists with its own and finds the user's store.
PLANNING_KEYS = (
    "spark.master",
    "spark.driver.host",
    "spark.driver.bindAddress",
    "spark.files",
    "spark.archives",
    "spark.yarn.dist.files",
    "spark.hadoop.fs.defaultFS",
)


class Packages(Dict[str, str]):
    """Versions by name. A notebook shows it as a table."""

    def __str__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:{width}}  {version}" for name, version in sorted(self.items()))

    def _repr_html_(self) -> str:
        rows = (f"<tr><td>{html.escape(name)}</td><td>{html.escape(self[name])}</td></tr>" for name in sorted(self))
        return f"<table><thead><tr><th>Package</th><th>Version</th></tr></thead><tbody>{''.join(rows)}</tbody></table>"


class Changes(NamedTuple):
    installed: Packages
    removed: Packages
    stale: list[str]
    """Packages that the driver had already imported. It keeps those versions until it restarts."""

    def _repr_html_(self) -> str:
        return Packages({**dict.fromkeys(self.removed, "removed"), **self.installed})._repr_html_()


def own_environment() -> str:
    """This interpreter's environment, in the form that `--env` takes."""
    launcher = os.environ.get("ENVSHIP_LAUNCHER")
    if launcher and os.path.isdir(f"{sys.prefix}/.envship"):
        return launcher
    is_environment = sys.prefix != sys.base_prefix or os.path.isdir(f"{sys.prefix}/conda-meta")
    return sys.prefix if is_environment else os.path.realpath(sys.executable)


def plan(env: object, spark_version: str, variables: Any = None, **options: Any) -> Any:
    """Builds the environment. Its Python must be this one's, or Spark would refuse every task."""
    options = {"for_": "session", "python": PYTHON, "with_secrets": True, **options}
    # The executors have no use for envship itself, which is large.
    without = [*options.pop("without", []), *([] if env else ["envship"])]
    if not env and getusersitepackages() in sys.path:
        options["user_site"] = getusersitepackages()
    arguments = flags(env=env or own_environment(), spark_version=spark_version, without=without, **options)
    started = time.time_ns()
    result = {**run("conf", arguments, variables), "started": started}
    if not (result["python"] + ".").startswith(PYTHON + "."):
        raise EnvshipError(
            f"the environment has Python {result['python']}, and this driver has {PYTHON}",
            f"use an environment with Python {PYTHON}",
        )
    return result


def plan_with_project(state: Session, env: object, variables: Any = None, **options: Any) -> Any:
    """A plan for the running session, with the project as it is now."""
    if state.project is not None:
        options = {**options, **state.project.flags(), "replace_project": True}
        variables = {**(variables or {}), **state.project.variables()}
    return plan(env, state.spark.version, variables, for_="running-session", **options)


def on_top_of(planned: Any, state: Session, **options: Any) -> Any:
    """A plan that changes the environment of another, and keeps its project."""
    changed = plan(planned["launcher"], state.spark.version, for_="running-session", quiet=True, **options)
    return {**changed, "watch": planned["watch"], "started": planned["started"]}


def switch(state: Session, planned: Any) -> None:
    """An undone edit leads back to a launcher whose workers are still up, and so would not copy its files again."""
    if planned["launcher"] != state.launcher and os.path.basename(planned["launcher"]) in state.sent:
        planned = on_top_of(planned, state, turn=len(state.sent))
    state.switch(planned)


def first_plan(env: object, spark_version: str, **options: Any) -> tuple[Any, Project | None]:
    """There is no project to follow where the environment comes with its own, as it does under `envship submit`."""
    project = Project(options)
    planned = plan(env, spark_version, project.variables(), **{**options, **project.flags()})
    return planned, None if planned["watch"] is None else project


def follow_project(state: Session, project: Project | None) -> None:
    def send_edits() -> None:
        if state.project is not None and state.project.has_changed():
            switch(state, plan_with_project(state, state.launcher, quiet=True, no_check=True))

    state.project = project
    if project is not None:
        state.before_new_tasks(send_edits)


@contextmanager
def local_address(address: str) -> Iterator[None]:
    """The JVM of a local master listens there. A later session may be for a cluster, so the variable does not stay."""
    if address:
        os.environ["SPARK_LOCAL_IP"] = address
    try:
        yield
    finally:
        if address:
            del os.environ["SPARK_LOCAL_IP"]


def session(builder: Any, env: str | os.PathLike[str] | None = None, **options: object) -> Any:
    """Starts a SparkSession whose executors run this interpreter's environment, or `env`, and have the project here.

    Further keywords are the command's flags, such as `with_=["xgboost"]`, `include="data"` or `cluster="prod"`.
    """
    import pyspark

    given = {key: str(value) for key, value in builder._options.items()}
    is_connect = "spark.remote" in given or "SPARK_REMOTE" in os.environ or ".connect." in type(builder).__module__
    if is_connect or pyspark.SparkContext._active_spark_context is not None:
        planned, project = first_plan(env, pyspark.__version__, for_="running-session", **options)
        spark = builder.getOrCreate()
        switch_keeping_changes(Session.of(spark), planned, project)
        return spark

    conf = [f"{key}={value}" for key, value in given.items() if key in PLANNING_KEYS]
    planned, project = first_plan(env, pyspark.__version__, conf=conf, **options)
    for key, value in planned["conf"].items():
        if key in PLANNING_KEYS or key not in given:
            builder = builder.config(key, value)
    # Outside spark-submit, only this variable chooses the workers' Python.
    os.environ["PYSPARK_PYTHON"] = planned["conf"]["spark.pyspark.python"]
    with local_address(planned["local_address"]):
        spark = builder.getOrCreate()
    state = Session.of(spark)
    follow_project(state, project)
    state.adopt(planned)
    state.hold_driver_link(planned)
    return spark


def switch_keeping_changes(state: Session, planned: Any, project: Project | None) -> None:
    """What `install` and `uninstall` have done is done again, on top of the new environment."""
    for options in state.changes:
        planned = on_top_of(planned, state, **options)
    follow_project(state, project)
    switch(state, planned)


def attach(spark: Any, env: str | os.PathLike[str] | None = None, **options: object) -> None:
    """Gives a running session's later tasks this interpreter's environment, or `env`, and the project here."""
    state = Session.of(spark)
    options = {**(state.project.options if state.project else {}), **options}
    switch_keeping_changes(state, *first_plan(env, state.spark.version, for_="running-session", **options))


def current(spark: Any) -> Session:
    state = Session.of(spark)
    state.inherit_launcher()
    if not state.launcher:
        attach(spark)
    elif not state.packages:
        state.adopt(plan_with_project(state, state.launcher))
    return state


def already_imported(names: Sequence[str], site: str) -> list[str]:
    """Those of the distributions in `site` that have a module in sys.modules."""
    stale = []
    for folder in os.listdir(site):
        name = folder.partition("-")[0].lower().replace("_", "-").replace(".", "-")
        if folder.endswith(".dist-info") and name in names:
            with open(f"{site}/{folder}/RECORD", encoding="utf-8") as record:
                if any(
                    row.split(",")[0].split("/")[0].split(".")[0] in sys.modules for row in record if row[0] not in "._"
                ):
                    stale.append(name)
    return sorted(stale)


def change(spark: Any, **options: Any) -> Changes:
    state = current(spark)
    before = state.packages
    planned = plan_with_project(state, state.launcher, **options)
    site = state.extract_here(planned["launcher"])
    switch(state, planned)
    state.import_from(site)
    state.changes.append(options)
    installed = Packages({name: version for name, version in state.packages.items() if before.get(name) != version})
    stale = already_imported(list(installed), site)
    if stale:
        message = f"the driver has already imported {', '.join(stale)}, and keeps that version until it restarts"
        warnings.warn(message, stacklevel=3)
    return Changes(installed, Packages({name: before[name] for name in before if name not in state.packages}), stale)


def install(spark: Any, *packages: str, upgrade: bool = False, index_url: str | None = None) -> Changes:
    """Adds packages for the driver and for all later tasks. What is installed keeps its version where it can."""
    if not all(isinstance(package, (str, os.PathLike)) for package in packages):
        raise EnvshipError("each package is an argument of its own", "write envship.install(spark, *packages)")
    # `attach` installs them again, perhaps from another folder.
    named = [os.path.abspath(one) if "/" in str(one) and os.path.exists(one) else one for one in packages]
    # The address may hold a password, so it is no argument.
    return change(spark, with_=named, upgrade=upgrade, variables={"UV_DEFAULT_INDEX": index_url} if index_url else {})


def uninstall(spark: Any, *packages: str) -> Changes:
    """Removes packages for all later tasks. Those that they depend on stay."""
    for package in packages:
        if package.lower().replace("_", "-").replace(".", "-") not in current(spark).packages:
            raise EnvshipError(f"{package} is not installed", "list_packages shows what is")
    return change(spark, without=packages)


def list_packages(spark: Any) -> Packages:
    return Packages(current(spark).packages)
