"""What runs: the command line, bus, log, dispatcher, adapters and emitters."""

import os

VERSION: str

# Search and speech both load onnxruntime, which would otherwise report its use to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> str:
    """Finding the version is slow, and workers never need it."""
    if name != "VERSION":
        raise AttributeError(name)
    from importlib.metadata import version

    return version("backline")
