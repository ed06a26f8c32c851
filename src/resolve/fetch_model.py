"""Asks huggingface_hub for a model: `commit NAME REVISION` prints one, and `fetch NAME COMMIT FOLDER [onnx]`."""

from __future__ import annotations

import importlib
import os
import shutil
import sys
from fnmatch import fnmatch

OTHER_RUNTIMES = ["*.h5", "*.msgpack", "*.ot", "*.tflite", "*.mlmodel", "coreml/*", "openvino/*"]
ONNX = ["*.onnx", "*.onnx_data"]
PICKLED = ["*pytorch_model*.bin", "*pytorch_model*.bin.index.json"]
LONGEST_TIMEOUT = 2**31 // 1000 - 1


def repeated_weights(files: list[str], keeps_onnx: bool) -> list[str]:
    """A repository often has the same weights for five runtimes. The loaders prefer safetensors, and then PyTorch's."""

    def matching(patterns: list[str]) -> list[str]:
        return [file for file in files if any(fnmatch(file, pattern) for pattern in patterns)]

    if not matching(["*.safetensors", *PICKLED]):
        return []
    # A folder may have weights of its own, as a sentence model's last layer does.
    pickled = [
        file for file in matching(PICKLED) if matching([file.partition("pytorch_model")[0] + "model*.safetensors"])
    ]
    return matching(OTHER_RUNTIMES + ([] if keeps_onnx else ONNX)) + pickled


def limit_timeouts() -> None:
    """A mirror's users set years to mean no limit, and the hub's HTTP client fails on what poll() cannot count."""
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        if os.environ.get(name, "").isdigit():
            os.environ[name] = str(min(int(os.environ[name]), LONGEST_TIMEOUT))


def main(action: str, name: str, revision: str, folder: str = "", runtime: str = "") -> None:
    limit_timeouts()
    hub = importlib.import_module("huggingface_hub")
    about = hub.model_info(name, revision=revision)
    if action == "commit":
        print(about.sha)
        return
    skipped = repeated_weights([file.rfilename for file in about.siblings], runtime == "onnx")
    hub.snapshot_download(name, revision=revision, local_dir=folder, ignore_patterns=skipped)
    shutil.rmtree(f"{folder}/.cache", ignore_errors=True)


try:
    main(*sys.argv[1:])
except Exception as error:
    sys.exit(f"{type(error).__name__}: {error}")
