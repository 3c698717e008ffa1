"""Each package of dist/, installed outside the checkout. Stock Lance judges what it did. `make test-dist` runs this."""

import platform
import re
import sys
import tarfile
import venv
import zipfile

import lance
import pytest

from indexes.kinds import KINDS, indexed, rows, unindexed_rows
from support import ROOT, fragment_count, read_rows, run, write_table

(VERSION,) = re.findall(r'const Version = "(.+)"', (ROOT / "core/doc.go").read_text())
DIST, NOTICES = ROOT / "dist", "THIRD_PARTY_NOTICES.txt"
NATIVE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
ON_ARM = [] if NATIVE == "arm64" else ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
RUNNERS = {NATIVE: []} | {"arm64": ON_ARM}


def unpack(name, into):
    with tarfile.open(DIST / f"{name}.tar.gz") as tar:
        tar.extractall(into, filter="data")
    assert "aws-sdk-go-v2" in (into / name / NOTICES).read_text()
    return into / name


def assert_compacts(uri, *command, **options):
    before = write_table(uri).to_table()
    run(*command, uri, timeout=900, **options)
    assert fragment_count(uri) == 1 and read_rows(uri) == before


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_a_wheel_keeps_to_its_tag(machine):
    wheel = DIST / f"lancecompact-{VERSION}-py3-none-manylinux_2_28_{machine}.whl"
    shown = run(ROOT / "build/dist-tools/bin/auditwheel", "show", wheel).stdout
    assert int(re.search(rf'"manylinux_2_(\d+)_{machine}"', shown)[1]) <= 28
    with zipfile.ZipFile(wheel) as files:
        assert any(name.endswith(NOTICES) for name in files.namelist())


@pytest.mark.parametrize("name", [f"-py3-none-manylinux_2_28_{platform.machine()}.whl", ".tar.gz"])
def test_a_python_package(tmp_path, uri, name):
    venv.create(tmp_path / "venv", symlinks=True)
    tools = tmp_path / "venv/bin"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        tools / "python",
        "install",
        DIST / f"lancecompact-{VERSION}{name}",
        timeout=900,
    )
    assert_compacts(
        uri, tools / "python", "-c", "import sys, lancecompact; lancecompact.maintain(sys.argv[1])", cwd=tmp_path
    )
    assert_compacts(f"{uri}2", tools / "lancecompact", "compact", cwd=tmp_path)


@pytest.mark.parametrize("arch", RUNNERS)
def test_a_c_library(tmp_path, uri, arch):
    folder, program = unpack(f"liblancecompact-{VERSION}-linux-{arch}", tmp_path), tmp_path / "compact"
    flags = [f"-I{folder}/include", f"-L{folder}/lib", "-llancecompact", f"-Wl,-rpath,{folder}/lib"]
    run(ROOT / f"build/dist/linux-{arch}/cc", ROOT / "examples/c/compact.c", *flags, "-o", program, timeout=900)
    assert_compacts(uri, *RUNNERS[arch], program)


def test_the_jar(tmp_path, uri):
    jar = DIST / f"lancecompact-{VERSION}.jar"
    with zipfile.ZipFile(jar) as files:
        libraries = {f"org/lancecompact/internal/linux-{arch}/liblancecompact_jni.so" for arch in ("amd64", "arm64")}
        assert libraries | {f"META-INF/licenses/{NOTICES}"} <= set(files.namelist())
    (program,) = (ROOT / "bindings/java/example/src").rglob("*.java")
    assert_compacts(uri, "java", "-cp", jar, program, cwd=tmp_path)


@pytest.mark.parametrize(("arch", "cpu_type"), [("amd64", 7), ("arm64", 12)])
def test_a_command_for_macos_is_one(tmp_path, arch, cpu_type):
    command = unpack(f"lancecompact-cli-{VERSION}-darwin-{arch}", tmp_path) / "lancecompact"
    assert command.read_bytes()[:8] == bytes([0xCF, 0xFA, 0xED, 0xFE, cpu_type, 0, 0, 1])


@pytest.fixture(scope="module", params=RUNNERS)
def command(request, tmp_path_factory):
    folder = unpack(f"lancecompact-cli-{VERSION}-linux-{request.param}", tmp_path_factory.mktemp("cli"))
    return [*RUNNERS[request.param], folder / "lancecompact"]


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("BTREE", "--compaction-mode=try_binary_copy"),
        ("BITMAP", "--defer-index-remap"),
        ("INVERTED_v2_positions", "--compaction-mode=reencode"),
        ("IVF_PQ", "--cluster-by=vector"),
        ("IVF_HNSW_SQ", "--sort-by=id desc"),
        ("IVF_RQ", "--verify"),
    ],
)
def test_a_command_compacts_and_indexes(command, uri, name, flag):
    kind = KINDS[name]
    indexed(uri, kind).insert(rows(1800, 4000, [kind.column]))
    before = read_rows(uri)
    run(*command, "compact", uri, flag)
    assert read_rows(uri) == before and fragment_count(uri) < 7
    kind.check(lance.dataset(uri))
    run(*command, "index", "optimize", uri, "--retrain")
    ds = lance.dataset(uri)
    assert unindexed_rows(uri) == 0 and (kind.recall(ds, refine_factor=10) > 0.9 if "IVF" in name else kind.check(ds))
