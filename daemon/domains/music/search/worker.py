"""The child process that holds the model and the LanceDB table."""

import contextlib
import hashlib
import json
import os
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from daemon.api import answer, platform, requests
from daemon.domains.music.search import models
from schemas.music.vectors import Answer, Embed, Nearest, Request

if TYPE_CHECKING:
    from projections.music.vectors import Vectors, VectorTable


class Model:
    def __init__(self, folder: Path) -> None:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        pooling = folder / models.POOLING_FILE
        first_token = (
            pooling.exists() and json.loads(pooling.read_bytes())["pooling_mode_cls_token"]
        )
        self.dimensions: int = json.loads((folder / "config.json").read_bytes())["hidden_size"]
        name = f"backline/{folder.name}"
        TextEmbedding.add_custom_model(
            name,
            PoolingType.CLS if first_token else PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=name),
            dim=self.dimensions,
            model_file="model.onnx",
        )
        # Half the cores at most, since music may be playing on this machine.
        threads = min(max((os.cpu_count() or 1) // 2, 1), 4)
        self._model = TextEmbedding(
            name, str(folder), threads=threads, specific_model_path=str(folder)
        )
        self._kept = folder / "vectors"

    def embed(self, text: str) -> "Vectors":
        return np.asarray(next(iter(self._model.embed([text]))), np.float32)

    def embed_once(self, text: str) -> "Vectors":
        """Once for all of this user's workspaces."""
        path = self._kept / hashlib.sha256(text.encode()).hexdigest()
        with contextlib.suppress(OSError):
            if len(data := path.read_bytes()) == self.dimensions * 4:
                return np.frombuffer(data, np.float32)
        vector = self.embed(text)
        with contextlib.suppress(OSError):
            self._kept.mkdir(exist_ok=True)
            platform.write_private(path, vector.tobytes())
        return vector


def serve(name: str, table_folder: Path) -> None:
    lines = requests()
    # Where it does not load, the download would be for nothing.
    import_module("onnxruntime")
    folder = models.fetched(name, lambda message: answer(Answer(progress=message)))
    answer(Answer(progress=f"Loading {name}"))
    try:
        model = Model(folder)
    except Exception as error:
        if not isinstance(error, ImportError):
            # It is damaged, so have the next start fetch it again.
            (folder / "model.onnx").unlink(missing_ok=True)
        raise
    from projections.music.vectors import VectorTable

    table = VectorTable(table_folder, name, model.dimensions)
    answer(Answer(table.keys()))
    try:
        for line in lines:
            answer(_answer_to(msgspec.json.decode(line, type=Request), model, table))
    except Exception:
        # A lost table is no failure to report: this worker ends, and the next one rebuilds it.
        if table.reopen():
            raise


def _answer_to(request: Request, model: Model, table: "VectorTable") -> Answer:
    if isinstance(request, Nearest):
        return Answer(*table.nearest(model.embed(request.text), request.limit))
    if isinstance(request, Embed):
        embed = model.embed_once if request.shared else model.embed
        table.add(list(request.texts), np.stack([embed(t) for t in request.texts.values()]))
    else:
        table.tidy(request.keys)
    return Answer()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        serve(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:
        is_worded = isinstance(error, models.ModelUnavailable)
        answer(Answer(error=str(error) if is_worded else f"{type(error).__name__}: {error}"))
