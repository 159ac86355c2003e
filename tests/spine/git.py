import os
import subprocess

from tests.needs import need


def git(root, *arguments, check=True):
    """The real program, with none of this machine's settings."""
    need("git")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    alone = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, *arguments]
    done = subprocess.run(command, cwd=root, env=alone, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


def commit_all(root, message="Work"):
    git(root, "add", "-A")
    git(root, "commit", "-qm", message)
