"""Builds every package into dist/, on Linux. Zig is the C compiler, since it can link against an older glibc."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DIST, WORK = ROOT / "dist", ROOT / "build" / "dist"
# Go's name for each processor, and that of Zig and of the wheels.
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
GLIBC = "2.28"
NOTICES = "THIRD_PARTY_NOTICES.txt"


def run(*command: str | Path, **variables: str) -> None:
    subprocess.run(command, cwd=ROOT, env=os.environ | variables, check=True)


def build(system: str, arch: str) -> Path:
    """Builds the command, and for Linux the library."""
    folder, script = WORK / f"{system}-{arch}", ROOT / "scripts/build.sh"
    folder.mkdir(parents=True, exist_ok=True)
    if system != "linux":
        run(script, folder, "command", GOOS=system, GOARCH=arch)
        return folder
    zig, compiler = metadata.distribution("ziglang"), folder / "cc"
    program = shlex.quote(str(zig.locate_file("ziglang/zig")))
    compiler.write_text(f'#!/bin/sh\nexec {program} cc -target {MACHINES[arch]}-linux-gnu.{GLIBC} "$@"\n')
    compiler.chmod(0o755)
    run(script, folder, GOOS=system, GOARCH=arch, CC=f'"{compiler}"')
    with (folder / NOTICES).open("a") as notices:
        licence = Path(str(zig.locate_file("ziglang/LICENSE"))).read_text()
        notices.write(f"\n======== The runtime of Zig {zig.version}: LICENSE\n\n{licence}")
    return folder


def archive(name: str, files: dict[str, Path]) -> None:
    with tarfile.open(DIST / f"{name}.tar.gz", "w:gz", compresslevel=6) as tar:
        for inside, path in files.items():
            tar.add(
                path, f"{name}/{inside}", filter=lambda info: info.replace(uid=0, gid=0, uname="", gname="", deep=False)
            )


def hatch(target: str, **variables: str) -> None:
    run(sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", DIST, **variables)


def build_wheel(folder: Path, arch: str) -> None:
    platform = f"manylinux_{GLIBC.replace('.', '_')}_{MACHINES[arch]}"
    hatch("wheel", LANCECOMPACT_PREBUILT=str(folder), LANCECOMPACT_WHEEL_PLATFORM=platform)


def build_jars(version: str) -> None:
    java = ROOT / "bindings/java"
    run("mvn", "--batch-mode", "--quiet", "--file", java, f"-Dlancecompact.prebuilt={WORK}", "-DskipTests", "package")
    for module in ("core", "spark/spark-3.5", "spark/spark-4"):
        (jar,) = (java / module / "target").glob(f"lancecompact*-{version}.jar")
        shutil.copy(jar, DIST)
        # A later build for this machine alone must not keep the other platform's library.
        shutil.rmtree(jar.parent)


def main() -> None:
    version = subprocess.check_output([sys.executable, "-m", "hatchling", "version"], cwd=ROOT, text=True).strip()
    DIST.mkdir(exist_ok=True)
    hatch("sdist")
    for system in ("linux", "darwin"):
        for arch in MACHINES:
            folder, suffix = build(system, arch), f"{version}-{system}-{arch}"
            notices = {NOTICES: folder / NOTICES}
            archive(f"lancecompact-cli-{suffix}", notices | {"lancecompact": folder / "lancecompact"})
            if system == "linux":
                files = {"lib/liblancecompact.so": folder / "liblancecompact.so"}
                files["include/lancecompact.h"] = ROOT / "include/lancecompact.h"
                archive(f"liblancecompact-{suffix}", notices | files)
                build_wheel(folder, arch)
    build_jars(version)


if __name__ == "__main__":
    main()
