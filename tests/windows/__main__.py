"""`./run windows [PYTEST OPTIONS]`: the tests, with a Windows Python under Wine."""

import os
import sys
import tempfile
from pathlib import Path

from tests.spine.servers import Server
from tests.windows.wine import PYTHON, has_nats_server, wine


def main(options):
    pytest = [PYTHON, "-m", "pytest", "-p", "no:cacheprovider", "-m", "not slow", *options]
    if has_nats_server():
        return wine(*pytest)
    print("There is no nats-server.exe, so the daemons share a server on Linux.", flush=True)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        os.environ["BACKLINE_TEST_BUS"] = server.url
        return wine(*pytest)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
