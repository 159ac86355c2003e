"""Where a model is kept, and fetching it. Each ends as a folder that fastembed can load."""

import hashlib
import json
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock

from daemon.api import platform
from handlers.file_names import slug

NO_MODEL = "none"
_REVISIONS = {"sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130"}
_SMALL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
POOLING_FILE = "1_Pooling/config.json"
_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_WEIGHTS_FILE = "model.safetensors"


class ModelUnavailable(Exception):
    pass


def lacking() -> str | None:
    if find_spec("lancedb") and find_spec("fastembed"):
        return None
    return (
        "Search by meaning needs lancedb and onnxruntime, which have no build for this Python or "
        "this machine. Python 3.13 has them, except on Intel Macs, and on Windows on ARM an x64 one"
    )


def resolved(model: str, workspace: Path) -> str:
    """A folder's full path, or else a name on the hub."""
    folder = workspace / Path(model).expanduser()
    return str(folder.resolve()) if model != NO_MODEL and folder.is_dir() else model


def folder_of(model: str) -> Path:
    digest = hashlib.sha256(model.encode()).hexdigest()[:8]
    return platform.cache_folder() / "models" / f"{slug(Path(model).name)}-{digest}"


def is_fetched(model: str) -> bool:
    return (folder_of(model) / "model.onnx").is_file()


def fetched(model: str, report: Callable[[str], None]) -> Path:
    """Several processes may ask at once. One does the work, and its folder appears whole."""
    folder = folder_of(model)
    if not is_fetched(model):
        folder.parent.mkdir(parents=True, exist_ok=True)
        report(f"Fetching {model}")
        with FileLock(f"{folder}.lock"):
            if not is_fetched(model):
                partial = Path(f"{folder}.partial")
                _assemble(model, partial, report)
                shutil.rmtree(folder, ignore_errors=True)
                platform.when_released(partial.rename, folder)
    return folder


def _assemble(model: str, folder: Path, report: Callable[[str], None]) -> None:
    def get(name: str) -> Exception | None:
        try:
            _get(model, name, folder, report)
        except Exception as error:
            return error
        return None

    for name in _SMALL_FILES:
        if error := get(name):
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise ModelUnavailable(f"{model} could not be fetched ({name}: {cause})")
    get(POOLING_FILE)
    if ready := next((name for name in _ONNX_FILES if not get(name)), None):
        platform.when_released((folder / ready).replace, folder / "model.onnx")
    else:
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") != "mpnet":
            raise ModelUnavailable(f"{model} has no ONNX file, and only MPNet can be converted")
        if error := get(_WEIGHTS_FILE):
            raise ModelUnavailable(f"The weights of {model} could not be fetched ({error})")
        from daemon.domains.music.search.mpnet import convert

        report(f"Converting {model}")
        convert(folder / _WEIGHTS_FILE, config, folder / "model.onnx")
        (folder / _WEIGHTS_FILE).unlink()
    platform.flush_to_disk(folder / "model.onnx")


def _get(model: str, name: str, folder: Path, report: Callable[[str], None]) -> None:
    if Path(model).is_absolute():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(model, name), folder / name)
        return
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Reporting(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            self._done, self._size = options.get("initial", 0), options.get("total") or 0
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self._done += n or 0
            report(f"Downloading {model}: {self._done / 1e6:.0f} of {self._size / 1e6:.0f} MB")

    hf_hub_download(
        model, name, revision=_REVISIONS.get(model), local_dir=folder, tqdm_class=Reporting
    )
