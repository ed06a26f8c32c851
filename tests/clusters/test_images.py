"""A real registry, skopeo and podman."""

import base64
import http.client
import json
import os
import random
from pathlib import Path

import images
import pytest
import services

import kit
import projects
from kit import envship, envship_json, forward, make_wheel, run, write

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="podman and Debian's registry are installed and run as root")


@pytest.fixture(scope="module")
def registry(work):
    with services.registry(work / "registry") as started:
        started.base = images.push(images.small_image(), f"{started.host}/base:1", "--format", "v2s2")
        yield started


@pytest.fixture(scope="module")
def podman(work):
    podman = services.podman(work)
    yield lambda *arguments: run(*podman.run, *arguments).stdout.strip()
    run(*podman.command, "system", "reset", "--force")


def inspect(reference, *flags):
    return run("skopeo", "inspect", "--tls-verify=false", *flags, f"docker://{reference}", status=None).stdout


@pytest.mark.essential
def test_an_image_keeps_its_base_runs_and_is_pushed_a_layer_at_a_time(registry, podman, tmp_path):
    write("helper.py", "WORD = 'local'\n")
    write(
        "job.py",
        "import os, ssl, alpha, helper\nprint(alpha.VERSION, helper.WORD, os.getuid(), os.path.exists(ssl.get_default_verify_paths().openssl_cafile))\n",
    )
    build = ["job.py", "--base", registry.base, "--with", make_wheel("wheels", "alpha")]
    [base_layer] = json.loads(inspect(registry.base))["Layers"]
    first = envship_json("image", *build, "--tag", f"{registry.host}/team/job:1")
    assert f'"GET /v2/base/blobs/{base_layer}' not in registry.log.read_text()
    assert first["pushed_layers"] == first["layers"] - 1

    config = json.loads(inspect(first["image"], "--config"))["config"]
    assert (config["Entrypoint"], config["User"], config["Labels"]) == (["/bin/env"], "185", {"team": "data"})
    assert podman(first["image"], "sh", "-c", "$PYSPARK_PYTHON /app/mount/job.py") == "1.0 local 185 True"
    run("skopeo", "copy", "--src-tls-verify=false", f"docker://{first['image']}", "oci:copy:1")

    again = envship_json(
        "image", *build, "--tag", f"{registry.host}/team/job:2", env={"ENVSHIP_CACHE_DIR": tmp_path / "cache"}
    )
    assert (again["digest"], again["pushed_layers"]) == (first["digest"], 0)
    assert (
        envship_json("image", *build, "--with", make_wheel("wheels", "added"), "--tag", f"{registry.host}/team/job:3")[
            "pushed_layers"
        ]
        == 1
    )


def test_the_jobs_folder_is_the_mount_wherever_the_projects_root_is(registry, podman):
    files = {
        "requirements.txt": "",
        "shop/__init__.py": "N = 7",
        "jobs/q.sql": "query",
        "jobs/etl.py": "import shop; print(shop.N, open('/app/mount/q.sql').read())",
    }
    image = envship_json(
        "image",
        "jobs/etl.py",
        "--base",
        registry.base,
        "--tag",
        f"{registry.host}/shop:1",
        cwd=projects.repository("p", files),
    )
    assert podman(image["image"], "sh", "-c", "$PYSPARK_PYTHON /app/mount/etl.py") == "7 query"


def test_scratch_layouts_and_docker_archives(podman, tmp_path):
    envship("image", "--base", "scratch", "--with", "conda:libpq", "--tag", "docker-archive:bare.tar:bare:1")
    assert (
        podman(
            "docker-archive:bare.tar",
            "python",
            "-c",
            "import ctypes; print(ctypes.CDLL('libpq.so.5').PQlibVersion() > 0)",
        )
        == "True"
    )
    temporary = "import os; print(oct(os.stat('/tmp').st_mode))"
    assert podman("--user", "185", "docker-archive:bare.tar", "python", "-c", temporary) == "0o41777"
    envship("image", "--base", images.small_image(), "--tag", f"oci:{tmp_path}/layout:1")
    assert podman(f"oci:{tmp_path}/layout:1", "python", "-c", "print(6 * 7)") == "42"


def test_a_manifest_list_gives_the_image_for_the_target(registry):
    manifest = inspect(registry.base, "--raw")
    entry = {
        "mediaType": json.loads(manifest)["mediaType"],
        "size": len(manifest),
        "digest": json.loads(inspect(registry.base))["Digest"],
    }
    kind = "application/vnd.docker.distribution.manifest.list.v2+json"
    for tag, processors in (("both", ["s390x", "amd64"]), ("other", ["s390x"])):
        listing = {
            "schemaVersion": 2,
            "mediaType": kind,
            "manifests": [{**entry, "platform": {"os": "linux", "architecture": one}} for one in processors],
        }
        connection = http.client.HTTPConnection(registry.host)
        connection.request("PUT", f"/v2/base/manifests/{tag}", json.dumps(listing), {"Content-Type": kind})
        assert connection.getresponse().status == 201
    envship("image", "--base", f"{registry.host}/base:both", "--tag", f"{registry.host}/listed:1")
    assert (
        "is for linux/s390x"
        in envship("image", "--base", f"{registry.host}/base:other", "--tag", "oci:no:1", status=1).stderr
    )


def test_an_unsuitable_or_missing_base(registry):
    musl = images.write_layout(write("alpine/lib/ld-musl-x86_64.so.1").parents[1], Path("musl"))
    arm = images.write_layout(Path("alpine"), Path("arm"), architecture="arm64")
    for base, cause in (
        (musl, "has musl"),
        (arm, "is for linux/arm64"),
        (f"{registry.host}/absent:1", "does not exist"),
    ):
        assert cause in envship("image", "--base", base, "--tag", f"{registry.host}/refused:1", status=1).stderr
    assert inspect(f"{registry.host}/refused:1") == ""


@pytest.mark.parametrize(("scheme", "part"), [("Basic", ""), ("Basic", "/private"), ("Bearer", "")])
def test_logins_from_dockers_config_and_its_helpers(registry, scheme, part, tmp_path):
    basic = "Basic " + base64.b64encode(b"me:marker-pw").decode()

    def gate(request):
        given, here = request.headers.get("Authorization"), f"http://{request.headers['Host']}"
        if request.path.startswith("/token"):
            return (200, {"token": "issued"}) if given == basic and "push" in request.path else (401, "")
        if given != (basic if scheme == "Basic" else "Bearer issued"):
            return 401, "", {"WWW-Authenticate": f'{scheme} realm="{here}/token",service="test"'}
        return forward(registry.host, request)

    with kit.http_server(gate) as url:
        host = url.removeprefix("http://")
        build = ["image", "--base", images.small_image(), "--tag", f"{host}/private:{scheme}"]
        env = {"DOCKER_CONFIG": tmp_path, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        assert "refused the login" in envship(*build, env=env, status=1).stderr
        write("docker-credential-test", """#!/bin/sh\necho '{"Username": "me", "Secret": "marker-pw"}'\n""").chmod(
            0o755
        )
        write(
            "config.json",
            json.dumps(
                {"auths": {host + part: {"auth": basic[6:]}}} if scheme == "Basic" else {"credHelpers": {host: "test"}}
            ),
        )
        assert "marker" not in envship(*build, env=env).stderr
    assert inspect(f"{registry.host}/private:{scheme}")


def test_a_registry_that_drops_connections_stalls_and_answers_503(registry):
    image = ["image", "--base", images.small_image(), "--tag"]
    with kit.http_server(lambda _: (503, "")) as url:
        assert "503" in envship(*image, f"{url[7:]}/flaky:1", status=1).stderr
    with kit.http_server(kit.flaky(registry.host)) as url:
        envship(*image, f"{url[7:]}/flaky:1", env={"ENVSHIP_HTTP_TIMEOUT": 2})
    run("skopeo", "copy", "--src-tls-verify=false", f"docker://{registry.host}/flaky:1", "oci:copy:1")


def test_no_tag_names_a_partial_image_however_a_push_is_killed(registry):
    chance = random.Random(5)
    for turn in range(20):
        tag = f"{registry.host}/killed-{turn // 4}:{turn}"
        kit.kill_at_random(chance, 0.5, kit.ENVSHIP, "image", "--base", registry.base, "--tag", tag)
        if inspect(tag):
            run("skopeo", "copy", "--src-tls-verify=false", f"docker://{tag}", "dir:copy")
    envship("image", "--base", registry.base, "--tag", tag)
    run("skopeo", "copy", "--src-tls-verify=false", f"docker://{tag}", "dir:copy")


def test_an_image_of_envships_as_base_shows_none_of_its_old_packages(registry, podman):
    first, second = (f"{registry.host}/stacked:{number}" for number in (1, 2))
    envship("image", "--base", registry.base, "--with", make_wheel("wheels", "old"), "--tag", first)
    envship("image", "--base", first, "--with", make_wheel("wheels", "new"), "--tag", second)
    assert podman(second, "python", "-c", "import new, importlib.util as u; print(u.find_spec('old'))") == "None"


def test_the_same_image_can_be_pushed_again_where_tags_are_immutable(registry):
    tagged = set()

    def immutable(request):
        if request.command == "PUT" and "/manifests/" in request.path:
            if request.path in tagged:
                return 412, "immutable"
            tagged.add(request.path)
        return forward(registry.host, request)

    with kit.http_server(immutable) as url:
        build = ["image", "--base", images.small_image(), "--tag", f"{url[7:]}/fixed:1"]
        assert envship(*build).stdout == envship(*build).stdout
        assert "immutable" in envship(*build, "--with", make_wheel("wheels", "more"), status=1).stderr
