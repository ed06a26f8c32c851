"""A one-node Kubernetes in namespaces of its own, with a registry and a web server for a store."""

import contextlib
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import images
import services

import kit
import toolchain
from kit import background, run, wait_for, write

NODE = "10.77.0.1"  # On a bridge that exists only inside the cluster's network namespace.


def write_settings(folder, pause_image):
    folder.mkdir()
    kit.make_certificate(folder, NODE)
    write(folder / "tokens.csv", "cluster-token,admin,admin,system:masters\n")
    cluster = {"server": f"https://{NODE}:6443", "certificate-authority": str(folder / "cert.pem")}
    parts = {"cluster": cluster, "user": {"token": "cluster-token"}, "context": {"cluster": "test", "user": "test"}}
    named = {f"{kind}s": [{"name": "test", kind: value}] for kind, value in parts.items()}
    write(folder / "kubeconfig", json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "test", **named}))
    write(
        folder / "containerd.toml",
        f"""
        version = 2
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{pause_image}"
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni" }}
        """,
    )
    addresses = {
        "type": "host-local",
        "ranges": [[{"subnet": "10.77.0.0/24", "rangeStart": "10.77.0.10", "gateway": NODE}]],
    }
    write(
        folder / "cni/bridge.conf",
        json.dumps({"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "bridge": "cni0", "ipam": addresses}),
    )
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "cgroupfs",
        "clusterDNS": [NODE],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "oomScoreAdj": 0,
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
    }
    write(folder / "kubelet.json", json.dumps(kubelet))
    write(
        folder / "Corefile",
        f".:53 {{\n bind {NODE}\n kubernetes cluster.local {{\n  kubeconfig {folder}/kubeconfig test\n }}\n}}\n",
    )


def remove_cgroups():
    for top in Path("/sys/fs/cgroup").glob("**/kubepods"):
        for folder, _, _ in os.walk(top, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)


@contextlib.contextmanager
def cluster(folder):
    kit.debian_programs(
        containerd="containerd",
        runc="runc",
        ip="iproute2",
        iptables="iptables",
        **{"/usr/lib/cni/bridge": "containernetworking-plugins"},
    )
    programs = (
        toolchain.conda(
            "kubernetes", [*(f"kubernetes-{part}=1.31" for part in ("server", "node", "client")), "etcd", "coredns"]
        )
        / "bin"
    )
    write_settings(folder, "127.0.0.1:5000/pause:1")
    (folder / "store").mkdir()
    namespaces = ["unshare", "--net", "--pid", "--mount", "--uts", "--cgroup", "--fork", "--mount-proc", "--kill-child"]
    with contextlib.ExitStack() as stack:
        stack.callback(remove_cgroups)
        init = stack.enter_context(
            background(
                *namespaces, "bash", Path(__file__).with_suffix(".sh"), folder, programs, log=folder / "init.log"
            )
        )
        wait_for(lambda: (folder / "etcd.log").exists() or init.poll() is not None, "the namespaces")
        assert init.poll() is None, (folder / "init.log").read_text()
        inside = ["nsenter", f"--net=/proc/{init.pid}/ns/net"]
        registry = stack.enter_context(services.registry(folder / "registry", port=5000, inside=inside)).host
        stack.enter_context(
            background(
                *inside,
                sys.executable,
                "-m",
                "http.server",
                "--bind",
                NODE,
                "-d",
                folder / "store",
                "8000",
                log=folder / "web.log",
            )
        )
        images.push(images.small_image(), f"{registry}/pause:1", inside=inside)
        image = images.push(images.spark_image(), f"{registry}/spark:3.5", "--dest-compress-level=1", inside=inside)

        def kubectl(*arguments):
            return run(
                *inside,
                programs / "kubectl",
                "--kubeconfig",
                folder / "kubeconfig",
                "--cache-dir",
                folder / "kubectl",
                *arguments,
                status=None,
            ).stdout

        wait_for(
            lambda: " Ready" in kubectl("get", "nodes") and "default" in kubectl("get", "serviceaccounts"), "the node"
        )
        settings = {
            "spark.kubernetes.driver.master": f"https://{NODE}:6443",
            "spark.kubernetes.container.image": image,
            "spark.executor.instances": 1,
            "spark.ui.enabled": "false",
        }
        for role in ("driver", "executor"):
            settings |= {f"spark.kubernetes.{role}.request.cores": 0.3, f"spark.{role}.memory": "600m"}
        yield SimpleNamespace(
            folder=folder,
            inside=inside,
            kubectl=kubectl,
            registry=registry,
            image=image,
            node=NODE,
            master=f"k8s://https://{NODE}:6443",
            settings=settings,
            store=["--store", folder / "store", "--store-url", f"http://{NODE}:8000"],
            variables={**services.spark("3.5"), "KUBECONFIG": folder / "kubeconfig"},
        )
