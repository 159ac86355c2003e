"""The clips' vectors in LanceDB, each under a hash of what was embedded.

So the table needs no position in the log: it is up to date when it holds the present clips' keys.
"""

import shutil
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_TABLE = "clips"


class VectorTable:
    def __init__(self, folder: Path, model: str, dimensions: int) -> None:
        """One that another model filled, or that is damaged, is emptied."""
        self._dimensions = dimensions
        self._schema = pa.schema(
            {"key": pa.string(), "vector": pa.list_(pa.float32(), dimensions)},
            metadata={"model": model},
        )
        self._folder = folder
        if not self.reopen():
            shutil.rmtree(folder, ignore_errors=True)
            self._table = lancedb.connect(folder).create_table(_TABLE, schema=self._schema)

    def reopen(self) -> bool:
        """Whether what is now on disk can be used."""
        try:
            self._table = lancedb.connect(self._folder).open_table(_TABLE)
            self.nearest(np.ones(self._dimensions, np.float32), 1)
            return bool(self._table.schema.equals(self._schema, check_metadata=True))
        except Exception:
            return False

    def keys(self) -> list[str]:
        keys: list[str] = self._table.search().select(["key"]).to_arrow()["key"].to_pylist()
        return keys

    def add(self, keys: Sequence[str], vectors: Vectors) -> None:
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), self._dimensions)
        self._table.add(pa.table([keys, column], schema=self._schema))

    def tidy(self, unwanted: Sequence[str]) -> None:
        """Each `add` leaves a file, and searches slow down with their number."""
        if hashes := [f"'{key}'" for key in unwanted if key.isalnum()]:
            self._table.delete(f"key IN ({', '.join(hashes)})")
        self._table.optimize(cleanup_older_than=timedelta(0))

    def nearest(self, vector: Vectors, limit: int) -> tuple[list[str], list[float]]:
        """Keys and cosines, for vectors of length 1."""
        query = self._table.search(vector).distance_type("dot")  # type: ignore[attr-defined]
        found = query.select(["key", "_distance"]).limit(limit).to_arrow()
        return found["key"].to_pylist(), (1 - found["_distance"].to_numpy()).round(4).tolist()
