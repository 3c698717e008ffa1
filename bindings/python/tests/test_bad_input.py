"""Bad input, through Python and the command line: the error names the cause, and the table stays as it was."""

import json
import os
import struct
import sys
from pathlib import Path

import lance
import pytest

import lancecompact
from lancecompact.optimize import Compaction
from support import COMMAND, flags, fragment_count, read_rows, run, snapshot, write_table

USAGE, FAILURE = 2, 1

PYTHON = """
import json, sys, lancecompact
try:
    lancecompact.optimize.Compaction.execute(lancecompact.dataset(sys.argv[1]), json.loads(sys.argv[2]))
except (OSError, ValueError) as error:
    print(error, file=sys.stderr)
    sys.exit(2 if isinstance(error, lancecompact.InvalidError) else 1)
"""

FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"
# Root keeps its uid, so that it can still reach the interpreter, but gives up its right to ignore file modes.
NO_PRIVILEGES = """
import ctypes
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1
assert os.geteuid() or ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0) == 0
"""


@pytest.fixture(params=["python", "cli"])
def compact(request):
    """Compacts in a new process, after that has run the Python code in `restriction`."""

    def compact(uri, options=None, restriction=None, **process):
        options = options or {}
        if request.param == "python":
            command = [sys.executable, "-c", PYTHON, uri, json.dumps(options)]
        else:
            command = [COMMAND, "compact", uri, *flags(options)]
        if restriction:
            launcher = f"import os, sys\n{restriction}\nos.execv(sys.argv[1], sys.argv[1:])"
            command = [sys.executable, "-c", launcher, *command]
        return run(*command, **process)

    return compact


@pytest.fixture
def refused(compact, uri, tmp_path):
    def refused(cause, code=FAILURE, **arguments):
        files = snapshot(tmp_path)
        done = compact(uri, check=False, **arguments)
        assert cause in done.stderr.replace("-", "_") or cause in done.stderr
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr
        assert done.returncode == code, done.stderr
        assert snapshot(tmp_path) == files

    return refused


def newest_manifest(uri):
    return min(Path(uri, "_versions").glob("*.manifest"))


def damage(path, how):
    data = path.read_bytes()
    path.unlink()
    if how != "missing":
        path.write_bytes({"empty": b"", "truncated": data[: len(data) // 2], "corrupt": b"\xa5" * len(data)}[how])


@pytest.mark.parametrize("there", ["nothing", "an empty folder", "a file"])
def test_no_table(refused, uri, there):
    if there == "an empty folder":
        os.mkdir(uri)
    elif there == "a file":
        Path(uri).write_text("id\n1\n")
    refused(uri)
    assert os.path.exists(uri) == (there != "nothing")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("target_rows_per_fragmnet", 5),
        ("target_rows_per_fragment", 0),
        ("materialize_deletions_threshold", -0.5),
        ("max_source_fragments", 0),
        ("memory_limit", 1),
        ("compaction_mode", "fastest"),
    ],
)
def test_bad_option(refused, uri, name, value):
    write_table(uri)
    refused(name, USAGE, options={name: value})


def test_bad_config_value(refused, uri):
    write_table(uri).update_config({"lance.compaction.target_rows_per_fragment": "many"})
    refused("lance.compaction.target_rows_per_fragment", USAGE)


@pytest.mark.parametrize("how", ["missing", "empty", "truncated", "corrupt"])
@pytest.mark.parametrize("folder", ["data", "_deletions"])
def test_damaged_file(refused, uri, folder, how):
    stock = write_table(uri)
    stock.delete("id = 75")
    name = stock.get_fragments()[-1].data_files()[0].path if folder == "data" else ""
    (victim,) = Path(uri, folder).glob(f"*{name}")
    damage(victim, how)
    # The damage is in the last task, so earlier ones have files to take back.
    refused(victim.name, options={"target_rows_per_fragment": 20, "num_threads": 1})


@pytest.mark.parametrize("how", ["empty", "truncated", "corrupt"])
def test_damaged_manifest(refused, uri, how):
    write_table(uri).delete("id = 3")
    victim = newest_manifest(uri)
    damage(victim, how)
    refused(victim.name)


@pytest.mark.parametrize(
    ("fragments", "rows", "room"),
    [(8, 20_000, 100_000), (200, 1, 4000)],
    ids=["during a data file", "during the commit"],
)
def test_full_disk(refused, uri, fragments, rows, room):
    write_table(uri, fragments, rows)
    refused("file too large", options={"target_rows_per_fragment": 2 * rows}, restriction=FULL_DISK.format(room))


@pytest.mark.parametrize("folder", [".", "_versions"], ids=["all of it", "its versions"])
def test_read_only_table(refused, uri, folder):
    write_table(uri)
    locked = [path for path, _, _ in os.walk(Path(uri, folder))]
    for path in locked:
        os.chmod(path, 0o555)
    try:
        refused("permission denied", restriction=NO_PRIVILEGES)
    finally:
        for path in locked:
            os.chmod(path, 0o755)


@pytest.mark.parametrize("version", ["0.1", "2.3"])
def test_unknown_file_format(refused, uri, version):
    write_table(uri, data_storage_version=version)
    refused(f"format {version}")


@pytest.mark.parametrize("key", [b"\x48", b"\x50"], ids=["reader", "writer"])
def test_unknown_feature_flag(refused, uri, key):
    write_table(uri)
    path = newest_manifest(uri)
    data = bytearray(path.read_bytes())
    # In a protobuf the last value of a field counts, so append one: 1 << 28.
    field, (start,) = key + b"\x80\x80\x80\x80\x01", struct.unpack_from("<Q", data, len(data) - 16)
    (length,) = struct.unpack_from("<I", data, start)
    struct.pack_into("<I", data, start, length + len(field))
    data[start + 4 + length : start + 4 + length] = field
    path.write_bytes(data)
    refused("feature flag")


def test_unknown_operation_since_planning(uri):
    write_table(uri)
    dataset = lancecompact.dataset(uri)
    write_table(uri, mode="append")
    # Renumber the append, field 100 of its transaction, as field 999, here and in the manifest's own copy.
    (path,) = Path(uri, "_transactions").glob("1-*.txn")
    known = path.read_bytes()
    unknown = known.replace(b"\xa2\x06", b"\xba\x3e", 1)
    for holder in (path, newest_manifest(uri)):
        holder.write_bytes(holder.read_bytes().replace(known, unknown))
    files = snapshot(uri)
    with pytest.raises(OSError, match="operation"):
        Compaction.execute(dataset, {})
    assert snapshot(uri) == files


@pytest.mark.parametrize(
    "spell",
    [
        str,
        "{}/".format,
        Path.as_uri,
        lambda path: path.as_uri() + "/",
        lambda path: path.name,
        "../{0.parent.name}/{0.name}".format,
    ],
    ids=["absolute", "slash", "uri", "uri and slash", "relative", "dots"],
)
def test_odd_paths_work(compact, uri, tmp_path, spell):
    name = "two words $HOME 100% %41 naïve 表 #1?.lance"
    rows, path = write_table(uri).to_table(), tmp_path / name
    os.rename(uri, path)
    compact(spell(path), cwd=tmp_path)
    assert os.listdir(tmp_path) == [name]
    os.rename(path, uri)
    assert (fragment_count(uri), read_rows(uri)) == (1, rows)
    lance.dataset(uri).validate()
