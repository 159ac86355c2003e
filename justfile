set windows-shell := ["powershell.exe", "-NoLogo", "-NoProfile", "-Command"]

# List the recipes.
default:
    @just --list

# Take the tour in a temporary workspace.
demo *options:
    @backline demo {{options}}

# Run the tests, against a real nats-server.
test *options: _fetched
    pytest -n 3 --dist loadfile -m "not slow" {{options}}

[parallel]
_fetched: _for_the_product _for_the_tests

_for_the_product:
    backline setup

_for_the_tests:
    python -m tests.web.tools

# Try every screen of the console in Firefox and WebKit, with no network but loopback. Linux only.
browsers *options:
    backline setup
    python -m tests.web.tools browsers
    unshare -rn sh -c 'ip link set lo up && exec xvfb-run -a pytest tests/web/other_browsers.py "$@"' - {{options}}

# Run the tests that are too slow for every change.
slow *options: _fetched
    pytest -n 3 --dist loadfile -m slow {{options}}

# Kill the daemon and its parts under load, and race it with an editor and git. Takes --help.
faults *options:
    backline setup
    python -m tests.faults {{options}}

# Run every patch in these folders, and count those whose output depends on nothing skipped.
corpus *folders:
    python -m tests.patches.runs.corpus {{folders}}

# Compare run_patch with Pd and cyclone, and with a response that Max recorded. Takes --help.
opinions *options:
    python -m tests.patches.runs.opinions {{options}}

# Check style, types and the import rules.
lint:
    ruff check .
    ruff format --check .
    mypy
    lint-imports
    python -m tests.javascript

# Measure speed and memory beside the baselines. Name suites to run only those.
bench *suites:
    python -m benchmarks {{suites}}

# Build the extension for Claude Desktop, in dist/.
mcpb:
    python -m release.bundle dist

# Install from git and from the extension, away from the checkout, and do each main job.
installs *options:
    backline setup
    pytest tests/product/installs.py {{options}}

# Drive the real Codex and Claude Code with mock models, in a network namespace.
[linux]
clients *options:
    backline setup
    python -m tests.product.real_clients
    unshare -rn sh -c 'ip link set lo up && pytest tests/product/real_clients.py {{options}}'

# Set up Wine, and run the tests there with a Windows Python, with no network but loopback.
[linux]
windows *options:
    backline setup
    python -m tests.windows.wine
    unshare -rn sh -c 'ip link set lo up && exec python -m tests.windows "$@"' - {{options}}

# Run the command line from this checkout.
backline *arguments:
    @backline {{arguments}}

# Pin every dependency again after a change to pyproject.toml.
pin:
    uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --group dev pyproject.toml -o constraints.txt

# Write the tool reference from the commands' declarations, and the list of what a run models.
reference:
    backline tools --markdown > docs/tools.md
    python -m tests.patches.runs.manual

# Add new tools, arguments, events and flags to the golden files of the public surface.
surface:
    python -m tests.surface
