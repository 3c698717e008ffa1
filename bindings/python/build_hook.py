"""Builds the library and the command into the wheel."""

import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "liblancecompact.so"


class GoBuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._built = tempfile.TemporaryDirectory()
        root, built = Path(self.root), Path(self._built.name)
        subprocess.run(["sh", root / "scripts/build.sh", built], check=True)
        if version == "editable":
            beside_sources = root / "bindings/python/src/lancecompact" / LIBRARY
            beside_sources.unlink(missing_ok=True)
            shutil.copy(built / LIBRARY, beside_sources)
        else:
            build_data["force_include"][str(built / LIBRARY)] = f"lancecompact/{LIBRARY}"
        build_data["shared_scripts"][str(built / "lancecompact")] = "lancecompact"
        # ctypes needs no particular Python, only the platform.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._built.cleanup()
