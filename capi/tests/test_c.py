"""The C library, as `cmake --install` leaves it."""

import os
import re
import shlex
import shutil

import lance
import pyarrow as pa
import pytest

import lancecompact
from indexes import kinds
from support import ROOT, TOOLS, damage, fragment_count, read_rows, run, snapshot, write_slow_table, write_table

CC = os.environ.get("CC", "cc")
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def cmake(*args):
    run(TOOLS / "cmake", *args, timeout=900)


def pkg_config(prefix, *args):
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return shlex.split(run(TOOLS / "pkgconf-pypi", *args, "lancecompact", env=environment).stdout)


def compile_with_pkg_config(prefix, source, program):
    linking = [*pkg_config(prefix, "--cflags", "--libs"), f"-Wl,-rpath,{prefix}/lib", "-pthread"]
    run(CC, "-std=c99", *STRICT, source, "-o", program, *linking)
    return program


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved, and whose build is gone."""
    folder = tmp_path_factory.mktemp("c")
    cmake("-S", ROOT, "-B", folder / "build", "-DCMAKE_INSTALL_LIBDIR=lib")
    cmake("--build", folder / "build")
    cmake("--install", folder / "build", "--prefix", folder / "installed")
    shutil.rmtree(folder / "build")
    return (folder / "installed").rename(folder / "moved")


@pytest.fixture(scope="module")
def contract(prefix):
    return compile_with_pkg_config(prefix, ROOT / "capi/tests/contract.c", prefix.parent / "contract")


@pytest.mark.parametrize("through", ["cmake", "pkg-config"])
def test_the_example_builds_and_compacts(prefix, tmp_path, through):
    if through == "cmake":
        cmake("-S", ROOT / "examples/c", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
        cmake("--build", tmp_path)
    else:
        compile_with_pkg_config(prefix, ROOT / "examples/c/compact.c", tmp_path / "compact")
    uri = tmp_path / "table.lance"
    rows = write_table(uri).to_table()
    assert run(tmp_path / "compact", uri, "target_rows_per_fragment", "40").stdout == "8 fragments rewritten as 2\n"
    assert (fragment_count(uri), read_rows(uri)) == (2, rows)


def test_it_exports_the_headers_functions_and_nothing_else(prefix):
    header = run(CC, "-E", prefix / "include/lancecompact.h").stdout
    symbols = run("nm", "--dynamic", "--defined-only", prefix / "lib/liblancecompact.so").stdout
    assert {line.split()[-1] for line in symbols.splitlines()} == set(re.findall(r"(lancecompact_\w+)\(", header))


def test_the_header_is_cplusplus_too(prefix, tmp_path):
    source = tmp_path / "main.cpp"
    source.write_text("#include <lancecompact.h>\nint main() { return !lancecompact_version(); }\n")
    linking = pkg_config(prefix, "--cflags", "--libs")
    run(os.environ.get("CXX", "c++"), "-std=c++11", *STRICT, source, "-o", tmp_path / "main", *linking)


def test_every_part_has_one_version(prefix):
    assert pkg_config(prefix, "--modversion") == [lancecompact.__version__]
    assert run(prefix / "bin/lancecompact", "--version").stdout.split() == ["lancecompact", lancecompact.__version__]


@pytest.mark.parametrize(
    ("case", "fragments"),
    [
        ("bad_handles", 8),
        ("bad_arguments", 8),
        ("other_struct_sizes", 1),
        ("three_steps", 4),
        ("indexes", 1),
        ("bad_index_calls", 8),
        ("namespaces", 1),
        ("upkeep", 1),
        ("a_root", 1),
        ("bad_upkeep_calls", 8),
        ("a_run", 5),
        ("error_details", 1),
    ],
)
def test_the_contract_holds(contract, tmp_path, case, fragments):
    rows = write_table(tmp_path).to_table()
    assert run(contract, case, tmp_path).stdout.split() == [lancecompact.__version__]
    assert (fragment_count(tmp_path), read_rows(tmp_path)) == (fragments, rows)


def test_another_thread_watches_and_cancels(contract, tmp_path):
    write_slow_table(tmp_path)
    files = snapshot(tmp_path)
    run(contract, "cancel", tmp_path)
    assert snapshot(tmp_path) == files


def test_lost_coverage_is_reported(contract, tmp_path):
    stock = lance.write_dataset(pa.table({"text": ["one", "two"]}), tmp_path, max_rows_per_file=1)
    stock.create_scalar_index("text", "BTREE", "later")
    (folder,) = (tmp_path / "_indices").iterdir()
    (folder / "unknown.lance").touch()
    run(contract, "lost_coverage", tmp_path)
    assert fragment_count(tmp_path) == 1


def test_a_failed_call_reports_its_partial_work(contract, tmp_path):
    rows = write_table(tmp_path).to_table()
    repair = damage(tmp_path, 7)
    run(contract, "partial_work", tmp_path)
    repair()
    assert fragment_count(tmp_path) < 8 and read_rows(tmp_path) == rows


def test_vector_and_text_indexes(contract, tmp_path):
    kinds.write(tmp_path, "vector", "text")
    run(contract, "vector_and_text", tmp_path)
    for name in ("IVF_FLAT", "INVERTED_v2_positions"):
        kinds.KINDS[name].check(lance.dataset(tmp_path))
