"""The rules of tools/layering.py, each shown to pass and to fail on a made-up tree."""

from pathlib import Path

import pytest

import layering
from kit import write

MODULES = """\
function(module name)
endfunction()
module(base crypto)
module(net base  # Not store.
       curl)
module(store base)
module(cluster net)
# module(base cluster)
"""


@pytest.fixture(autouse=True)
def tree(in_own_folder):
    write("CMakeLists.txt", MODULES)
    write("src/base/text.cpp", '#include "base/text.hpp"\nauto home = getenv("HOME");\n')
    write("src/net/http.hpp", '#include <curl/curl.h>\n#include "base/text.hpp"\n')
    write("src/cluster/yarn.cpp", '#include "base/text.hpp"\n#include "net/http.hpp"\n')


def faults():
    return layering.faults(Path.cwd())


def test_a_folder_may_include_itself_and_whatever_its_modules_link():
    assert faults() == []


def test_each_include_outside_the_modules_is_named():
    write("src/base/deep/up.hpp", '#pragma once\n\n#include "net/http.hpp"\n')
    write("src/net/aside.cpp", '#include "store/s3.hpp"\n#include "../store/s3.hpp"\n')
    assert [fault.split(";")[0] for fault in faults()] == [
        "src/base/deep/up.hpp:3: base may not include from net",
        "src/net/aside.cpp:1: net may not include from store",
        "src/net/aside.cpp:2: net may not include from ..",
    ]


def test_a_folder_needs_a_module():
    write("src/extra/new.cpp", "")
    assert faults() == ["src/extra: CMakeLists.txt has no module(extra ...) for this folder"]


def test_a_cycle_among_modules_is_named():
    write("CMakeLists.txt", MODULES.replace("module(base crypto)", "module(base cluster)"))
    assert faults() == ["CMakeLists.txt: these modules form a cycle: base -> cluster -> net -> base"]


@pytest.mark.parametrize(("call", "name"), [("variable", "variable"), ("std::getenv", "getenv")])
def test_the_upper_folders_may_not_read_a_variable(call, name):
    write("src/cluster/livy.cpp", f'int port;\nauto user = "http://" + {call}("USER");\n')
    assert faults() == [f"src/cluster/livy.cpp:2: cluster may not call {name}(); take the value from Config"]


@pytest.mark.parametrize(
    "line", ['pass_variable("A");', 'config.variable("A");', 'config->variable("A");', "// Not variable()."]
)
def test_what_only_looks_like_reading_a_variable_passes(line):
    write("src/cluster/livy.cpp", line)
    assert faults() == []
