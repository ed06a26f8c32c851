"""Prints, as JSON, where the installation behind this interpreter keeps its parts."""

import json
import os
import site
import sys
import sysconfig

series = "{}.{}".format(*sys.version_info)
base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix, "installed_base": sys.base_prefix}
named = os.path.join(sys.base_prefix, "bin", "python" + series + getattr(sys, "abiflags", "").replace("m", ""))
print(
    json.dumps(
        {
            "implementation": sys.implementation.name,
            "version": "{}.{}.{}".format(*sys.version_info),
            "executable": os.path.realpath(named if os.path.exists(named) else sys.executable),
            "prefix": sys.base_prefix,
            "library": os.path.dirname(os.__file__),
            "extensions": [folder for folder in sys.path if folder.endswith("lib-dynload")],
            "include": sysconfig.get_path("include", "posix_prefix", base),
            "sites": [folder for folder in site.getsitepackages([sys.base_prefix]) if os.path.isdir(folder)],
            "zones": (sysconfig.get_config_var("TZPATH") or "/usr/share/zoneinfo").split(":"),
        }
    )
)
