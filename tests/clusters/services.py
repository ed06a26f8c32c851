"""Real servers, installed on first use and started on loopback."""

import contextlib
import json
import os
import shutil
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import kit
import toolchain
from kit import background, free_port, run, wait_for, write

HADOOP = "3.4.2"
SPARKS = {"2.4": ("2.4.8", 8), "3.5": ("3.5.5", 17), "4": ("4.3.0", 17)}


def spark(series):
    return kit.spark(*SPARKS[series])


def maven_jars(name, *coordinates, transitive=False):
    def fetch(folder):
        exclusions = (
            ""
            if transitive
            else "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
        )
        template = (
            "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
            + exclusions
            + "</dependency>"
        )
        dependencies = "".join(template.format(*coordinate.split(":")) for coordinate in coordinates)
        identity = (
            "<modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>jars</artifactId><version>1</version>"
        )
        pom = write(folder / "pom.xml", f"<project>{identity}<dependencies>{dependencies}</dependencies></project>")
        # The machine's own Maven and Java know its mirror and its certificates.
        maven = shutil.which("mvn") or toolchain.conda("maven", ["maven"]) / "bin/mvn"
        java = {} if shutil.which("mvn") else {"JAVA_HOME": kit.java_home(17)}
        run(
            maven,
            "-B",
            "-q",
            "-f",
            pom,
            "dependency:copy-dependencies",
            "-DincludeScope=runtime",
            f"-DoutputDirectory={folder}/jars",
            env=java,
        )

    return toolchain.once(name, str(coordinates), fetch) / "jars"


def get_json(url):
    with urllib.request.urlopen(
        urllib.request.Request(url, headers={"Accept": "application/json"}), timeout=10
    ) as answer:
        return json.load(answer)


def site_file(path, settings):
    properties = "".join(
        f"<property><name>{name}</name><value>{value}</value></property>\n" for name, value in settings.items()
    )
    write(path, f"<configuration>\n{properties}</configuration>\n")


def without(folders):
    """The start of a command line whose program finds these folders empty."""
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    return (
        ["bwrap", "--dev-bind", "/", "/", *(word for folder in folders for word in ("--tmpfs", folder))]
        if folders
        else []
    )


def address():
    return f"127.0.0.1:{free_port()}"


@contextlib.contextmanager
def hadoop(folder, hidden=()):
    """HDFS, and YARN with two NodeManagers. Neither they nor their containers see the `hidden` folders."""
    parts = [
        "common",
        "hdfs",
        "hdfs-client",
        *(f"yarn-server-{part}" for part in ("resourcemanager", "nodemanager", "timelineservice")),
    ]
    jars = maven_jars("hadoop", *(f"org.apache.hadoop:hadoop-{part}:{HADOOP}" for part in parts), transitive=True)
    conf, name_node, name_node_web, manager_web = folder / "conf", address(), address(), address()
    for pages in ("hdfs", "datanode", "static"):  # The daemons insist on these, which Maven's jars lack.
        write(conf / "webapps" / pages / "index.html")
    site_file(conf / "core-site.xml", {"fs.defaultFS": f"hdfs://{name_node}", "hadoop.tmp.dir": folder / "tmp"})
    site_file(
        conf / "hdfs-site.xml",
        {
            "dfs.replication": 1,
            "dfs.namenode.http-address": name_node_web,
            "dfs.datanode.hostname": "127.0.0.1",
            "dfs.namenode.datanode.registration.ip-hostname-check": "false",
            **{f"dfs.datanode.{part}": address() for part in ("address", "http.address", "ipc.address")},
        },
    )
    site_file(
        conf / "yarn-site.xml",
        {
            "yarn.resourcemanager.hostname": "127.0.0.1",
            "yarn.resourcemanager.webapp.address": manager_web,
            **{
                f"yarn.resourcemanager.{part}address": address()
                for part in ("", "scheduler.", "resource-tracker.", "admin.")
            },
            "yarn.resourcemanager.scheduler.class": "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler",
            "yarn.resourcemanager.am.max-attempts": 1,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
            "yarn.nodemanager.hostname": "127.0.0.1",
            "yarn.nodemanager.resource.memory-mb": 3072,
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
        },
    )
    write(
        conf / "log4j.properties",
        "log4j.rootLogger=INFO,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\nlog4j.appender.out.layout=org.apache.log4j.SimpleLayout\n",
    )
    java = [
        kit.java_home(17) / "bin/java",
        "-Xmx512m",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "--add-opens=java.base/java.lang=ALL-UNNAMED",
        "-cp",
        f"{conf}:{jars}/*",
    ]
    hdfs, yarn = "org.apache.hadoop.hdfs.server", "org.apache.hadoop.yarn.server"
    run(*java, f"{hdfs}.namenode.NameNode", "-format")
    with contextlib.ExitStack() as stack:

        def start(name, main, **settings):
            flags = [f"-Dyarn.nodemanager.{key}={value}" for key, value in settings.items()]
            inside = without(hidden) if main.endswith("NodeManager") else []
            stack.enter_context(
                background(
                    *inside, *java, main, *flags, log=folder / f"{name}.log", env={"JAVA_HOME": kit.java_home(17)}
                )
            )

        start("namenode", f"{hdfs}.namenode.NameNode")
        start("resourcemanager", f"{yarn}.resourcemanager.ResourceManager")
        start("datanode", f"{hdfs}.datanode.DataNode")
        for name in ("node-1", "node-2"):
            places = {"local-dirs": folder / name / "local", "log-dirs": folder / name / "logs"}
            start(
                name,
                f"{yarn}.nodemanager.NodeManager",
                **places,
                **{part: address() for part in ("address", "localizer.address", "webapp.address")},
            )
        wait_for(
            lambda: get_json(f"http://{manager_web}/ws/v1/cluster/metrics")["clusterMetrics"]["activeNodes"] == 2,
            "YARN",
        )
        state = f"http://{name_node_web}/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
        wait_for(lambda: any(bean["NumLiveDataNodes"] for bean in get_json(state)["beans"]), "HDFS")

        shell = [*java, "-Dlog4j.configuration=none", "org.apache.hadoop.fs.FsShell"]
        yield SimpleNamespace(
            folder=folder,
            variables={"HADOOP_CONF_DIR": conf},
            uri=f"hdfs://{name_node}",
            web=name_node_web,
            shell_command=shell,
            shell=lambda *arguments: run(*shell, *arguments).stdout,
            last_application=lambda: max(
                get_json(f"http://{manager_web}/ws/v1/cluster/apps")["apps"]["app"], key=lambda app: app["startedTime"]
            ),
            localised=lambda pattern: set(folder.glob(f"node-*/local/**/filecache/*/{pattern}")),
        )


@contextlib.contextmanager
def connect_server(folder, variables, hidden=()):
    """A Spark Connect server that has no Python of its own. Yields its address."""
    port = free_port()
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
    }
    server = [
        variables["SPARK_HOME"] / "bin/spark-submit",
        "--class",
        "org.apache.spark.sql.connect.service.SparkConnectServer",
        *conf_flags(settings),
        "spark-internal",
    ]
    env = {**variables, "PYSPARK_PYTHON": "/no/python"}
    with background(
        *without(hidden), *server, log=folder / "connect.log", port=port, env=env, cwd=write(folder / "server/x").parent
    ):
        yield f"sc://127.0.0.1:{port}"


CONNECT = ("grpcio", "grpcio-status", "googleapis-common-protos", "zstandard")


def in_notebook_environment(variables, *command, **options):
    """Runs a program of a venv that has what a notebook has. pyspark comes from SPARK_HOME, and envship from the tree."""
    folder = kit.venv("notebook", "pandas<3", "pyarrow<21", "numpy<2", "setuptools", "ipykernel", "nbclient", *CONNECT)
    path = [kit.ROOT / "python", *sorted((variables["SPARK_HOME"] / "python/lib").glob("*.zip"))]
    env = {
        **variables,
        "PYTHONPATH": ":".join(map(str, path)),
        "PATH": f"{folder}/bin:{kit.ENVSHIP.parent}:{os.environ['PATH']}",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    try:
        return run(folder / "bin" / command[0], *command[1:], env=env, **options)
    finally:
        shutil.rmtree(variables["SPARK_HOME"] / "work", ignore_errors=True)


def yarn_settings(variables):
    """Small containers, and Spark's jars where they are, as on a cluster that has Spark installed."""
    settings = {
        "spark.yarn.jars": f"local:{variables['SPARK_HOME']}/jars/*",
        "spark.executor.instances": 2,
        "spark.executor.memory": "600m",
        "spark.driver.memory": "600m",
        "spark.ui.enabled": "false",
        "spark.yarn.report.interval": "200ms",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
    }
    on_nodes = {"JAVA_HOME": variables["JAVA_HOME"], "SPARK_LOCAL_IP": "127.0.0.1"}
    for name, value in {**on_nodes, "ENVSHIP_NODE_CACHE": os.environ["ENVSHIP_NODE_CACHE"]}.items():
        settings |= {f"spark.executorEnv.{name}": value, f"spark.yarn.appMasterEnv.{name}": value}
    return settings


def conf_flags(settings):
    return [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]


@contextlib.contextmanager
def minio(folder):
    """With one bucket, `bucket`. Yields the AWS variables, and the folder that holds the objects."""
    port = free_port()
    (folder / "data/bucket").mkdir(parents=True)
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    keys = {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": "marker-s3-secret"}
    command = [
        toolchain.conda("minio", ["minio-server"]) / "bin/minio",
        "server",
        "--address",
        f"127.0.0.1:{port}",
        "--certs-dir",
        folder / "certs",
        folder / "data",
    ]
    with background(*command, log=folder / "minio.log", port=port, env={**quiet, **keys}):
        wait_for(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/minio/health/cluster").status == 200, "MinIO")
        variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "marker-s3-secret",
        }
        yield SimpleNamespace(variables=variables, bucket=folder / "data/bucket")


@contextlib.contextmanager
def livy(folder, variables, spark_settings):
    """Livy on YARN in cluster mode, with its CSRF protection on."""
    jars = maven_jars("livy", "org.apache.livy:livy-server:0.7.1-incubating", transitive=True)
    port = free_port()
    settings = {
        "server.host": "127.0.0.1",
        "server.port": port,
        "spark.master": "yarn",
        "spark.deploy-mode": "cluster",
        "server.csrf-protection.enabled": "true",
        "server.yarn.poll-interval": "1s",
    }
    write(folder / "conf/livy.conf", "".join(f"livy.{name} = {value}\n" for name, value in settings.items()))
    write(folder / "conf/spark-defaults.conf", "".join(f"{name} {value}\n" for name, value in spark_settings.items()))
    (folder / "logs").mkdir()
    env = {**variables, "LIVY_CONF_DIR": folder / "conf", "LIVY_HOME": folder, "SPARK_CONF_DIR": folder / "conf"}
    classes = f"{variables['HADOOP_CONF_DIR']}:{jars}/*"
    with background(
        kit.java_home(8) / "bin/java",
        "-Xmx512m",
        "-cp",
        classes,
        "org.apache.livy.server.LivyServer",
        log=folder / "livy.log",
        port=port,
        env=env,
    ):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def registry(folder, extra=None, port=None, inside=()):
    kit.debian_programs(docker_registry="docker-registry", skopeo="skopeo", podman="podman", runc="runc")
    host = f"127.0.0.1:{port or free_port()}"
    settings = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": host},
        **(extra or {}),
    }
    log = folder / "registry.log"
    with background(*inside, "docker-registry", "serve", write(folder / "config.yml", json.dumps(settings)), log=log):
        wait_for(lambda: "listening on" in log.read_text(), "the registry")
        yield SimpleNamespace(host=host, log=log)


def podman(folder):
    """A podman with storage of its own, and the flags that let it run inside a container."""
    command = [
        "podman",
        "--root",
        Path(folder) / "podman",
        "--runtime",
        "runc",
        "--events-backend",
        "none",
        "--cgroup-manager",
        "cgroupfs",
    ]
    limits = ["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"]
    return SimpleNamespace(
        command=command,
        limits=limits,
        run=[*command, "run", "--rm", "--network", "none", "--tls-verify=false", *limits],
    )
