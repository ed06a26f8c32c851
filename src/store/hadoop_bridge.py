"""Serves store operations on a Unix socket, through Hadoop's client. Runs under spark-submit, with no SparkContext."""

from __future__ import annotations

import json
import os
import socketserver
import stat
import sys
import threading
from typing import Any

from pyspark.java_gateway import launch_gateway

JVM = launch_gateway().jvm
Path = JVM.org.apache.hadoop.fs.Path
Permission = JVM.org.apache.hadoop.fs.permission.FsPermission


class Store:
    def open(self, uri: str) -> str:
        settings = JVM.org.apache.hadoop.conf.Configuration()
        for name in JVM.System.getProperties().stringPropertyNames():
            if name.startswith("spark.hadoop."):
                settings.set(name[len("spark.hadoop.") :], JVM.System.getProperty(name))
        # Hadoop would otherwise try an unreachable server for a quarter of an hour.
        for name in ("ipc.client.connect.max.retries", "ipc.client.connect.max.retries.on.timeouts"):
            settings.set(name, "1")
        self.files = Path(uri or "/").getFileSystem(settings)
        self.root = self.files.makeQualified(Path(uri) if uri else Path(self.files.getHomeDirectory(), ".envship"))
        self.permission = Permission("755" if uri else "700")
        if self.files.exists(self.root):
            self.permission = self.files.getFileStatus(self.root).getPermission()
        return str(self.root.toString())

    def make_folder(self, folder: Any) -> None:
        if not self.files.exists(folder):
            if not folder.equals(self.root):
                self.make_folder(folder.getParent())
            self.files.mkdirs(folder)
            self.files.setPermission(folder, self.permission)

    def listing(self, folder: str) -> list[object]:
        found: list[object] = []
        for status in self.files.listStatus(Path(self.root, folder)) if self.has(folder) else []:
            name = f"{folder}/{status.getPath().getName()}"
            entry = [name, status.getLen(), status.getModificationTime() // 1000]
            found.extend(self.listing(name) if status.isDirectory() else [entry])
        return found

    def has(self, name: str) -> bool:
        return bool(self.files.exists(Path(self.root, name)))

    def put(self, name: str, source: str, temporary_name: str) -> None:
        target, temporary = Path(self.root, name), Path(self.root, temporary_name)
        with MAKING_FOLDERS:
            self.make_folder(temporary.getParent())
            self.make_folder(target.getParent())
        self.files.copyFromLocalFile(Path("file", None, source), temporary)
        is_closed = self.permission.toShort() == 0o700 or not os.stat(source).st_mode & stat.S_IROTH
        self.files.setPermission(temporary, Permission("600" if is_closed else "644"))
        if self.has(name) or not self.files.rename(temporary, target):
            self.remove(temporary_name)
        if not self.has(name):
            raise OSError(f"it did not accept {name}")

    def get(self, name: str, target: str) -> bool:
        if self.has(name):
            self.files.copyToLocalFile(False, Path(self.root, name), Path("file", None, target), True)
        return self.has(name)

    def remove(self, name: str) -> None:
        self.files.delete(Path(self.root, name), False)


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        operation, *arguments = json.loads(self.rfile.readline())
        try:
            answer = {"result": getattr(STORE, operation)(*arguments)}
        except Exception as error:
            answer = {"error": str(getattr(error, "java_exception", error)).splitlines()[0]}
        self.wfile.write(json.dumps(answer).encode())


STORE = Store()
MAKING_FOLDERS = threading.Lock()
os.chdir(os.path.dirname(sys.argv[0]))  # A socket's path may be 108 bytes at most.
server = socketserver.ThreadingUnixStreamServer("starting", Handler)
os.rename("starting", "socket")
threading.Thread(target=server.serve_forever, daemon=True).start()
with open("lifeline") as lifeline:  # A FIFO, which ends when envship does.
    lifeline.read()
os._exit(0)
