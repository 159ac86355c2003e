"""`./run windows [PYTEST OPTIONS]`: the tests, with a Windows Python under Wine."""

import os
import sys
import tempfile
from pathlib import Path

from tests.spine.servers import Server
from tests.windows.wine import PYTHON, has_nats_server, wine

# What has been seen to pass: a folder, or some files in it. Name other tests to try them.
SUITES = {
    "audio": "",
    "characters": "",
    "core": "",
    "face": "",
    "history": "",
    "music": "analysis bundle describe importing library midi patching songs validation",
    "patches": "formats link project tools",
    "patches/runs": "tool",
    "product": "clients installing",
    "shows": "saving",
    "spine": "backup bus files followers format git growth log logins processes saves",
    "surface": "",
    "web": "port",
    "windows": "",
}


def _suites():
    for folder, names in SUITES.items():
        yield from [f"tests/{folder}/test_{name}.py" for name in names.split()] or [
            f"tests/{folder}"
        ]


def main(options):
    if not any(option.startswith("tests") for option in options):
        options = [*_suites(), *options]
    pytest = [PYTHON, "-m", "pytest", "-p", "no:cacheprovider", "-m", "not slow", *options]
    if has_nats_server():
        return wine(*pytest)
    print("There is no nats-server.exe, so the daemons share a server on Linux.", flush=True)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        os.environ["BACKLINE_TEST_BUS"] = server.url
        return wine(*pytest)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
