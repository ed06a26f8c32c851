"""./dev bench [NAME...]: runs envship beside its alternatives, and rewrites docs/performance.md."""

import os
import sys
import tempfile
from pathlib import Path

sys.path[1:1] = [str(Path(__file__).parent.parent / folder) for folder in ("tools", "tests", "tests/clusters")]

import harness
import jobs
import kit
import packing
import releasing
import repositories
import serving
import sweep

BENCHMARKS = {
    "job": jobs.shipping,
    "yarn": jobs.on_yarn,
    "install": jobs.live_install,
    "start": packing.starts,
    "pack": packing.packing,
    "requirements": packing.from_requirements,
    "shapes": packing.other_shapes,
    "repository": repositories.large_repositories,
    "release": releasing.releases,
    "image": serving.image_builds,
    "server": serving.server,
}
UNRECORDED = {"commands": sweep.commands, "routes": sweep.routes}

with tempfile.TemporaryDirectory(prefix="envship-bench-") as work:
    variables = kit.clean_variables(Path(work))
    os.environ.clear()
    os.environ.update(variables)
    for name in sys.argv[1:] or BENCHMARKS:
        os.chdir(kit.write(Path(work, name, ".git/HEAD")).parents[1])
        rows = []
        for row in (BENCHMARKS | UNRECORDED)[name]():
            print(" | ".join(row.cells()), flush=True)
            rows.append(row)
        if name in BENCHMARKS:
            harness.record(name, rows, BENCHMARKS)
        kit.remove(Path(work, name))
