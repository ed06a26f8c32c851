"""Environments that exist already: what is on disk is what travels."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

import kit
from kit import UV, envship, make_wheel, run, write

STANDARD = "import ssl, sqlite3, ctypes, lzma, bz2, zoneinfo, curses; zoneinfo.ZoneInfo('Asia/Tokyo'); curses.setupterm('xterm', 1)"


def pack(source, output="out"):
    return envship("pack", "--env", source, "--format", "bundle", "-o", output)


@pytest.mark.parametrize("maker", ["uv", "links", "copies", "system"])
def test_k05_k21_a_venvs_interpreter_travels_with_its_libraries(maker, make_venv, node, request):
    if maker in ("links", "copies"):
        run(
            shutil.which("python"),
            "-m",
            "venv",
            "--without-pip",
            "--copies" if maker == "copies" else "--symlinks",
            "venv",
        )
    else:
        make_venv("venv", python=request.getfixturevalue("system_python") if maker == "system" else None)
    run(UV, "pip", "install", "--python", "venv/bin/python", make_wheel("wheels", "alpha"))
    pack("venv")
    assert node.python("out", "python", f"{STANDARD}; import alpha; print(alpha.VERSION)") == "1.0"


def test_k05_a_venv_whose_interpreter_is_gone(make_venv):
    make_venv("venv")
    write("venv/pyvenv.cfg", "home = /gone/bin\n")
    assert "/gone/bin/python, which is gone" in envship("pack", "--env", "venv", status=1).stderr


def test_an_interpreter_named_by_its_path(system_python, node):
    envship(
        "pack", "--python", system_python, "--with", make_wheel("wheels", "alpha"), "--format", "bundle", "-o", "out"
    )
    version = run(system_python, "-c", "import sys; print(sys.version)").stdout.strip()
    assert node.python("out", "python", "import sys, alpha; print(sys.version)") == version


def test_k21_an_extensions_library_is_bundled_or_the_pack_is_refused(make_venv, compile_c, node, tmp_path):
    compile_c("libs/libspecial.so", "int special(void) { return 42; }")
    module = compile_c(
        "module.so",
        "int special(void); int answer(void) { return special(); }",
        "-Llibs",
        "-lspecial",
        f"-Wl,--enable-new-dtags,-rpath,{tmp_path}/libs",
    )
    gpu = compile_c("libs/libcuda.so", "int x;") and compile_c(
        "gpu.so", "int y;", "-Llibs", "-Wl,--no-as-needed", "-lcuda"
    )
    make_venv(
        "venv",
        make_wheel("wheels", "native", files={"native/core.abi3.so": module}),
        make_wheel("wheels", "gpu", files={"gpu/core.abi3.so": gpu}),
    )
    pack("venv")
    code = "import ctypes, native; print(ctypes.CDLL(native.__path__[0] + '/core.abi3.so').answer())"
    assert node.python("out", "python", code) == "42"
    assert "needs the GPU driver's libcuda.so" in envship("check", "--env", "venv").stdout
    shutil.rmtree("libs")
    assert "native/core.abi3.so of native needs libspecial.so" in envship("pack", "--env", "venv", status=1).stderr


@pytest.mark.parametrize("layout", ["src/app", "app"])
def test_k03_an_editable_install_is_packed_as_it_stands(layout, make_venv, node):
    write(
        "project/pyproject.toml", '[project]\nname = "app"\nversion = "1"\n[build-system]\nrequires = ["setuptools"]\n'
    )
    write("project/.env", "secret")
    code = write(f"project/{layout}/__init__.py", "X = 1\n")
    site = make_venv("venv", "-e", "project")
    write(site / "harmless.pth", "import sys\n")
    pack("venv")
    code.write_text("X = 2\n")
    assert "warning" not in pack("venv").stderr
    shutil.rmtree("project")
    assert (
        node.python(
            "out", "python", "import app, sys, glob; print(app.X, glob.glob(sys.prefix + '/**/.env', recursive=True))"
        )
        == "2 []"
    )


def test_k38_absolute_paths_in_a_pth_file_follow_the_move(make_venv, node, tmp_path):
    site = make_venv("venv")
    write("venv/share/inner/inside.py")
    write("elsewhere/outside.py")
    write(site / "paths.pth", f"{tmp_path}/venv/share/inner\n{tmp_path}/elsewhere\n")
    pack("venv")
    assert node.python("out", "python", "import inside, outside; print('both')") == "both"


def test_k04_k12_the_disk_wins_over_condas_records(node, tmp_path):
    prefix = kit.conda_prefix("env", f"python={kit.PYTHON}", "six", "idna")
    site = prefix / f"lib/python{kit.PYTHON}/site-packages"
    run(
        UV,
        "pip",
        "install",
        "--python",
        prefix / "bin/python",
        make_wheel("wheels", "six", "0.1"),
        make_wheel("wheels", "tzdata"),
    )
    [record] = prefix.glob("conda-meta/idna-*.json")
    write(record, record.read_text().replace(f"python{kit.PYTHON}/", "python3.1/").replace("://", "://me:marker-pw@"))
    write(
        prefix / "conda-meta/twin-1-0.json",
        json.dumps({"name": "twin", "version": "1", "files": [f"lib/python{kit.PYTHON}/site-packages/idna/core.py"]}),
    )
    for name in ("pip.conf", "conda-meta/history", ".condarc"):
        write(prefix / name, "marker-pw")
    variables = {"INDEX": "https://me:marker-pw@example.com", "HF_TOKEN": "marker-pw", "MAX_TOKENS": "5"}
    write(prefix / "conda-meta/state", json.dumps({"env_vars": variables}))
    write(site / "six-0.1.dist-info/direct_url.json", '{"url": "https://me:marker-pw@example.com/six.whl"}')
    said = envship("pack", "-p", prefix, "-o", "out.tar").stderr
    assert "pip has replaced conda's six" in said
    assert "record of idna" not in said
    assert "tzdata" not in said
    assert [name for name in variables if f"variable {name}" in said] == ["INDEX", "HF_TOKEN"]
    assert b"marker-pw" not in Path("out.tar").read_bytes()
    with tarfile.open("out.tar") as archive:
        assert len(archive.getnames()) == len(set(archive.getnames()))
        archive.extractall("tree", filter="tar")
    assert node.python("tree", "bin/python", "import six, idna.core; print(six.VERSION)") == "0.1"


def test_k18_an_edit_that_keeps_size_and_time_is_seen_and_its_old_bytecode_is_not_run(make_venv):
    site = make_venv("venv", "--compile-bytecode", make_wheel("wheels", "alpha"))
    [record], [bytecode] = site.glob("alpha-*/RECORD"), site.glob("__pycache__/alpha.*")
    write(record, record.read_text() + f"__pycache__/{bytecode.name},,\n")
    for version in ("1.0", "2.0"):
        times = (site / "alpha.py").stat()
        (site / "alpha.py").write_text(f"VERSION = {version!r}\n")
        os.utime(site / "alpha.py", ns=(times.st_atime_ns, times.st_mtime_ns))
        pack("venv")
        result = run("out/python", "-v", "-c", "import alpha; print(alpha.VERSION)")
        assert result.stdout.strip() == version
        assert f"{bytecode.name}'" in next(
            line for line in result.stderr.splitlines() if "code object" in line and "alpha" in line
        )


def test_k18_the_bytecode_of_an_edit_that_was_undone_is_not_run(make_venv):
    site = make_venv("venv", "--compile-bytecode", make_wheel("wheels", "alpha"))
    [record], [bytecode] = site.glob("alpha-*/RECORD"), site.glob("__pycache__/alpha.*")
    write(record, record.read_text() + f"__pycache__/{bytecode.name},,\n")
    os.utime(write(site / "alpha.py", "VERSION = '2.0'\n"), (1, 1))
    run("venv/bin/python", "-c", "import alpha", env={"PYTHONDONTWRITEBYTECODE": None})
    write(site / "alpha.py", "VERSION = '1.0'\n")
    pack("venv")
    assert run("out/python", "-c", "import alpha; print(alpha.VERSION)").stdout == "1.0\n"


def test_k16_k17_links_and_awkward_names(make_venv, node, tmp_path):
    make_venv("venv")
    share = write("venv/share/first", "content").parent
    os.link(share / "first", share / "second")
    (share / "absolute").symlink_to(share / "first")
    (share / "outside").symlink_to(write("outside.txt", "copied"))
    (share / "dangling").symlink_to("nowhere")
    names = ["über", "a b", "Case", "case", "/".join(["d" * 99] * 3)]
    for name in names:
        write(share / "names" / name, name)
    said = envship("pack", "--env", "venv", "-o", "out.tar.gz", env={"LC_ALL": "C"}).stderr
    assert "share/dangling" in said
    Path("tree").mkdir()
    run("tar", "-xf", "out.tar.gz", "-C", "tree")
    assert os.readlink("tree/share/absolute") == "first"
    assert not Path("tree/share/outside").is_symlink()
    pack("venv")
    code = f"import sys; print([open(sys.prefix + '/share/' + name).read() for name in {['second', 'absolute', 'outside', *(f'names/{name}' for name in names)]}])"
    for folder, python in (("tree", "bin/python"), ("out", "python")):
        assert node.python(folder, python, code) == str(["content", "content", "copied", *names])

    (share / "folder").symlink_to(write("private/key").parent)
    assert "share/folder" in envship("pack", "--env", "venv", "-o", "no.tar", status=1).stderr
    envship("pack", "--env", "venv", "-o", "yes.tar", "--exclude", "share/folder")


def install_into(site, *wheels):
    run(kit.UV, "pip", "install", "--link-mode=copy", "--python", shutil.which("python"), "--target", site, *wheels)


def test_changing_one_package_of_a_plain_interpreter_changes_only_that(wheels, system_python):
    version = run(system_python, "-c", "import sys; print('python%d.%d' % sys.version_info[:2])").stdout.strip()
    shutil.copytree(f"/usr/lib/{version}", f"own/lib/{version}", symlinks=True)
    shutil.copy(system_python, write(f"own/bin/{version}"))
    [first, *_, last] = run(f"own/bin/{version}", "-c", "import site; print(*site.getsitepackages())").stdout.split()
    install_into(first, wheels / "alpha-1.5-py3-none-any.whl")
    install_into(last, wheels / "alpha-1.0-py3-none-any.whl", wheels / "beta-1.0-py3-none-any.whl")
    write(f"{last}/gamma-0.1.egg-info/PKG-INFO", "Name: gamma\nVersion: 0.1\n")
    write(f"{last}/gamma/__init__.py", "VERSION = '0.1'\n")
    code = "import alpha, beta, gamma; print(alpha.VERSION, beta.VERSION, gamma.VERSION)"
    source = ["--env", f"own/bin/{version}"]
    assert kit.evaluate(code, *source) == "1.5 1.0 0.1"
    assert kit.evaluate(code, *source, "--with", "alpha==2.0") == "2.0 1.0 0.1"
    assert kit.evaluate(code, *source, "--with", "gamma==1.0") == "1.5 1.0 1.0"
    assert kit.installed(*source, "--without", "beta") == {"alpha": "1.5", "gamma": "0.1"}


def test_a_notebooks_user_site_travels(wheels, system_python, tmp_path):
    env = {"PYTHONUSERBASE": tmp_path / "user", "PYTHONPATH": kit.ROOT / "python", "PYTHONDONTWRITEBYTECODE": "1"}
    env["PATH"] = f"{kit.ENVSHIP.parent}:/usr/bin"
    install_into(
        run(system_python, "-m", "site", "--user-site", env=env).stdout.strip(), wheels / "beta-1.0-py3-none-any.whl"
    )
    code = "from envship._live import plan; print(plan(None, '3.5', for_='running-session')['launcher'])"
    launcher = run(system_python, "-c", code, env=env).stdout.strip()
    assert "/envship-" in run(launcher, "-c", "import beta; print(beta.__file__)").stdout
