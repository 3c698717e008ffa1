"""The commands and flags, as cobra holds them: the help hides some flags, and the kind of value of others."""

import json

import pytest

from .support import GO, PROGRAMS, ROOT, assert_no_breaks, assert_reported, doctored, run

COMMAND = "core/cmd/lancecompact"


def accepted(tree, scratch, changes=()):
    """Maps each command and each spelling of a flag to what it takes. A change is a file, and old and new text."""
    # The release has all of the command in its main package.
    folder = tree / "core/cli" if (tree / "core/cli").exists() else tree / COMMAND
    lister, package = scratch / "commands.go", "cli" if folder.name == "cli" else "main"
    lister.write_text((PROGRAMS / "commands.go.txt").read_text().replace("package main", f"package {package}"))
    overlay = {folder / "zz_commands.go": lister}
    for name, old, new in changes:
        path = folder / name
        (scratch / name).write_text(doctored(overlay.get(path, path).read_text(), old, new))
        overlay[path] = scratch / name
    (scratch / "overlay.json").write_text(json.dumps({"Replace": {str(k): str(v) for k, v in overlay.items()}}))
    # As scripts/build.sh builds the command, so that nothing is compiled twice.
    build = ["-trimpath", "-buildvcs=false", "-tags=grpcnotrace", "-overlay", scratch / "overlay.json"]
    return json.loads(run(GO, "run", *build, f"./{COMMAND}", cwd=tree, env={"CGO_ENABLED": "0"}).stdout)


def breaks(old, new):
    return [f"{key}: was {kind}; is {new.get(key, 'gone')}" for key, kind in old.items() if new.get(key) != kind]


@pytest.fixture(scope="module")
def released(release, tmp_path_factory):
    return accepted(release, tmp_path_factory.mktemp("cli"))


def test_the_commands_and_flags_hold(released, tmp_path):
    assert_no_breaks(breaks(released, accepted(ROOT, tmp_path)))


def test_breaks_are_reported(release, released, tmp_path):
    changes = [
        ("main.go", " newInspect(out),", ""),
        ("main.go", "NormalizedName(flagName(name))", "NormalizedName(name)"),
        ("compact.go", '"dry-run"', '"plan"'),
        ("index_build.go", '"replace", true', '"replace", false'),
        ("index_build.go", '"create TABLE COLUMN TYPE"', '"create TABLE COLUMN TYPE NAME"'),
        ("index_parameters.go", '"parameter", "p"', '"parameter", "P"'),
        ("options.go", '"SIZE"', '"N"'),
        ("options.go", 'flag.NoOptDefVal = "true"', "_ = flag"),
    ]
    found = breaks(released, accepted(release, tmp_path, changes))
    assert_reported(found, "lancecompact inspect:", "gone")
    assert_reported(found, "compact --num_threads:", "gone")
    assert_reported(found, "compact --dry-run:", "gone")
    assert_reported(found, "index create --replace:", 'is bool, by default "false"')
    assert_reported(found, "index create with 3 arguments:", "gone")
    assert_reported(found, "index create -p:", "gone")
    assert_reported(found, "compact --memory-limit:", "was SIZE", "is N")
    assert_reported(found, "compact --verify:", 'is bool, by default "", alone ""')
