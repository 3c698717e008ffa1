"""Other releases of pylance and LanceDB, each in an environment of its own under build/releases."""

import fcntl
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "build" / "releases"
# The release before the judge, with what the tests need to run under it.
LANCE_14 = ("pylance==14.0.2", "numpy", "pytest")


def python_with(*requirements: str) -> Path:
    """An interpreter that has the requirements, such as "pylance==4.0.0". The first call installs them."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    environment = FOLDER / "+".join(requirements)
    python, ready = environment / "bin" / "python", environment / "ready"
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ready.exists():
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
            install = ["install", "--quiet", "--disable-pip-version-check", *requirements]
            subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
            ready.touch()
    return python


if __name__ == "__main__":
    print(python_with(*sys.argv[1:]))
