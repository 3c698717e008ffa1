import shutil

import pytest

from releases import python_with

from .support import LANCE_OF_THE_RELEASE, RELEASE, ROOT, export, run


@pytest.fixture(scope="session")
def release():
    """The release's tree, as `make dev` would leave it. It is built once, and no test changes its source."""
    tree = ROOT / "build" / "released" / RELEASE
    ready = tree / "build" / "ready"
    if not ready.exists():
        shutil.rmtree(tree, ignore_errors=True)
        export(ROOT, RELEASE, tree)
        run(tree / "scripts/build.sh", tree / "build")
        (tree / "bindings/python/src/lancecompact/liblancecompact.so").symlink_to(
            "../../../../build/liblancecompact.so"
        )
        ready.touch()
    return tree


@pytest.fixture(scope="session")
def released_python(release):
    """Runs a Python that imports the release's package and test helpers, and the stock Lance of its day."""
    python = python_with(*LANCE_OF_THE_RELEASE)
    folders = ("bindings/python/src", "bindings/python/tests", "capi/tests", "scripts")
    path = {"PYTHONPATH": ":".join(str(release / folder) for folder in folders)}
    return lambda *args, env=None, **options: run(python, *args, env=path | (env or {}), **options)
