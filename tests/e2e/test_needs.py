"""What packages need beside themselves: libraries, models, and a way to run in the environment."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import kit
from kit import envship, envship_json, make_wheel, run, write

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def test_drivers_and_native_wheels_import_on_a_bare_root(node):
    kit.debian_programs(gcc="gcc")
    write("requirements.txt", "psycopg2\npyodbc\nlightgbm\nopencv-python\nmysqlclient\n")
    said = envship("pack", "--format", "bundle", "-o", "out").stderr
    [line] = [line for line in said.splitlines() if "from conda-forge" in line]
    assert all(name in line for name in ("libpq", "unixodbc", "libgl", "libglib", "psycopg2"))
    code = "import psycopg2, pyodbc, lightgbm, cv2, MySQLdb, numpy; print(cv2.resize(numpy.ones((4, 4)), (2, 2)).sum())"
    assert node.python("out", "python", code) == "4.0"


@pytest.fixture
def needing(wheels, compile_c):
    """Makes a wheel whose module has a run path of its own, and needs one library."""

    def make(library):
        compile_c(f"link/{library}", "int PQlibVersion(void) { return 0; }", f"-Wl,-soname,{library}")
        flags = [f"link/{library}", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"]
        module = compile_c(
            "link/module.so", "int PQlibVersion(void); int version(void) { return PQlibVersion(); }", *flags
        )
        return make_wheel(wheels, "driver", files={"driver/native.abi3.so": module})

    return make


def test_a_library_is_added_to_a_finished_bundle_too_unless_it_is_left_out(needing, bundle, node):
    wheel = needing("libpq.so.5")
    launcher = envship_json("conf", "--for", "running-session", "--env", bundle, "--with", wheel)["launcher"]
    code = "import ctypes, driver; print(ctypes.CDLL(driver.__path__[0] + '/native.abi3.so').version() > 0, open('/proc/self/maps').read())"
    loaded = run(launcher, "-c", code).stdout
    assert loaded.startswith("True")
    assert all("/envship-" in line for line in loaded.splitlines() if "libpq" in line)
    assert (
        "needs libpq.so.5" in envship("pack", "--with", wheel, "--without", "libpq", "-o", "out.tar", status=1).stderr
    )


def test_an_unknown_library_is_still_an_error(needing):
    assert "needs libours.so.1" in envship("pack", "--with", needing("libours.so.1"), "-o", "out.tar", status=1).stderr


def test_check_reads_a_library_that_only_ctypes_loads(wheels, compile_c):
    script = write("versions", "GLIBC_2.99 { global: future; };")
    compile_c(
        "link/libc.so.6", "void future(void) {}", "-nostdlib", "-Wl,-soname,libc.so.6", f"-Wl,--version-script={script}"
    )
    library = compile_c("libx.so", "void future(void); void call(void) { future(); }", "-nostdlib", "link/libc.so.6")
    make_wheel(wheels, "pkg", files={"pkg/__init__.py": "", "pkg/lib/libx.so": library})
    said = envship("check", "--with", "pkg", "--target", "centos-7", status=1).stdout
    assert "pkg/lib/libx.so of pkg needs glibc 2.99" in said


def test_every_format_has_the_same_winner_of_a_path(wheels):
    # The larger gets a layer of its own, which comes before the one that the smaller shares.
    make_wheel(wheels, "aside", files={"shared.py": "OWNER = 'aside'\n", "space/__init__.py": ""})
    make_wheel(
        wheels, "large", files={"shared.py": "OWNER = 'large'\n", "space/__init__.py": "", "ballast": bytes(9_000_000)}
    )
    write("requirements.txt", "large\naside\n")
    for format, python in (
        ("bundle", "bundle/python"),
        ("directory", "directory/bin/python"),
        ("tar.gz", "bin/python"),
    ):
        said = envship("pack", "--format", format, "-o", format).stderr
        assert "aside and large both have lib/python3.12/site-packages/shared.py; shipping that of large" in said
        if format == "tar.gz":
            assert run("tar", "-xvf", format).stdout.count("site-packages/shared.py") == 1
        assert run(python, "-c", "import shared; print(shared.OWNER)").stdout == "large\n"


@pytest.mark.parametrize(("flags", "expected"), [("-E", "1 0"), ("-E -O", "1 1")])
def test_a_script_keeps_its_flags(flags, expected, make_venv):
    make_venv("venv")
    code = "import sys; print(sys.flags.ignore_environment, sys.flags.optimize)"
    write("venv/bin/tool", f"#!{Path('venv').absolute()}/bin/python {flags}\n{code}\n").chmod(0o755)
    envship("pack", "--env", "venv", "--format", "directory", "-o", "tree")
    assert run("tree/bin/tool").stdout.strip() == expected
    assert kit.evaluate("import os; os.system('tool')", "--env", "tree") == expected


def test_the_bill_of_materials_gives_only_public_packages_a_public_identity(make_venv):
    local = make_wheel("vendor", "idna", "0.1")
    served = make_wheel("served", "inhouse")
    page = f'<a href="/{served.name}#sha256={kit.sha256(served)}">{served.name}</a>', {"Content-Type": "text/html"}

    def index(request):
        return {"/inhouse/": (200, *page), f"/{served.name}": (200, served.read_bytes())}.get(request.path, (404, ""))

    def identities(*source):
        return {
            one["name"]: one["purl"] for one in json.loads(envship("inspect", "--sbom", *source).stdout)["components"]
        }

    with kit.http_server(index) as url:
        write("requirements.txt", f"--extra-index-url {url}\nsix==1.16.0\ninhouse\n{local}\n")
        envship("pack", "--format", "bundle", "-o", "out", env={"PIP_FIND_LINKS": None})
    found = identities("out")
    assert found["six"] == "pkg:pypi/six@1.16.0"
    assert found["idna"] == "pkg:generic/idna@0.1"
    assert found["inhouse"].startswith("pkg:generic/inhouse@1.0?repository_url=http%3A%2F%2F127.0.0.1")
    make_venv("venv", local)
    assert identities("venv")["idna"] == "pkg:generic/idna@0.1"


def test_a_model_is_a_layer_that_loads_by_name_with_no_network_and_no_home(node):
    write("requirements.txt", "huggingface_hub\nsafetensors\nnumpy\n")
    envship("lock", "--with", f"hf:{MODEL}")
    [commit] = tomllib.loads(Path("pylock.toml").read_text())["tool"]["envship"]["models"].values()
    envship("pack", "--locked", "--format", "bundle", "-o", "out", env={"HF_HUB_ETAG_TIMEOUT": 1_500_000_000})
    packages = envship_json("inspect", "out")["packages"]
    [model] = [package for package in packages if package["origin"] == "model"]
    assert model["version"] == commit
    assert [package for package in packages if package["layer"] == model["layer"]] == [model]
    code = f"""if True:
        import huggingface_hub, safetensors.numpy
        token = open(huggingface_hub.snapshot_download("{MODEL}") + "/vocab.txt", encoding="utf-8").read().split("\\n").index("spark")
        weights = safetensors.numpy.load_file(huggingface_hub.hf_hub_download("{MODEL}", "model.safetensors"))
        print(weights["embeddings.word_embeddings.weight"][token].shape)"""
    assert node.python("out", "python", code) == "(384,)"
    again = envship("inspect", "--json", "--env", "none", "--with", f"hf:{MODEL}@{commit}")
    assert "Fetching" not in again.stderr
    assert "cannot carry the model" in envship("pack", "--format", "py-files", "-o", "out.zip", status=1).stderr


def test_a_model_that_cannot_be_had():
    assert "not the name of a model" in envship("inspect", "--with", "hf:../../etc", status=1).stderr
    with kit.http_server(lambda _: (404, "")) as url:
        said = envship("inspect", "--with", "hf:nobody/nothing", env={"HF_ENDPOINT": url}, status=1).stderr
    assert "cannot fetch the model nobody/nothing" in said
    assert "Traceback" not in said


def test_exec_runs_a_projects_tests_with_spark(tmp_path):
    write("requirements.txt", "six==1.16.0\n")
    write("src/pricing/__init__.py", "import six\ndef label(n):\n    return f'{n}/{six.__version__}'\n")
    write(
        "tests/test_pricing.py",
        """
        from pyspark.sql import SparkSession
        from pricing import label

        def test_in_a_task():
            spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
            assert spark.sparkContext.parallelize([1], 1).map(label).collect() == ["1/1.16.0"]
        """,
    )
    spark = kit.spark("3.5.5")
    assert "1 passed" in envship("exec", "--", "pytest", "-q", env=spark).stdout
    envship("exec", "--", "python", "-c", "import pricing, sys; sys.exit(7)", env=spark, status=7)
    write("tools/lint", f"#!{shutil.which('python')}\n").chmod(0o755)
    said = envship("exec", "--", "lint", env={**spark, "PATH": f"{tmp_path}/tools:/usr/bin:/bin"}, status=126).stderr
    assert "another Python" in said
