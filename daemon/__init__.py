"""What runs: the command line, bus, log, dispatcher, adapters and emitters."""

import os

VERSION: str

# Search and speech load onnxruntime and the hub's client, which would otherwise report their use.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


def __getattr__(name: str) -> str:
    """Finding the version is slow, and workers never need it."""
    if name != "VERSION":
        raise AttributeError(name)
    from importlib.metadata import version

    return version("backline")
