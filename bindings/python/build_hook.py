"""Builds the library into the wheel. scripts/dist.py names one that it has built, and the wheel's platform."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NOTICES = "THIRD_PARTY_NOTICES.txt"


class GoBuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._built = tempfile.TemporaryDirectory()
        root, built = Path(self.root), Path(os.environ.get("LANCECOMPACT_PREBUILT", self._built.name))
        if "LANCECOMPACT_PREBUILT" not in os.environ:
            subprocess.run(["sh", root / "scripts/build.sh", built, "library"], check=True)
        (library,) = built.glob("liblancecompact.*")
        if version == "editable":
            beside_sources = root / "bindings/python/src/lancecompact" / library.name
            beside_sources.unlink(missing_ok=True)
            shutil.copy(library, beside_sources)
        else:
            build_data["force_include"][str(library)] = f"lancecompact/{library.name}"
        build_data["extra_metadata"][str(built / NOTICES)] = NOTICES
        # ctypes needs no particular Python, only the platform.
        platform = os.environ.get("LANCECOMPACT_WHEEL_PLATFORM", sysconfig.get_platform())
        platform = platform.replace("universal2", os.uname().machine)
        build_data["tag"] = "py3-none-" + platform.replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._built.cleanup()
