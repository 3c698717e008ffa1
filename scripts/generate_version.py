"""Usage: generate_version.py [--check]. Copies the version from core/doc.go into the Maven files and the manual."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# What comes before the version in one of our Maven coordinates.
BEFORE = r"(<artifactId>lancecompact[^<]*</artifactId>\s*<version>|org\.lancecompact:lancecompact[\w.-]*:)"
FILES = (
    "bindings/java/pom.xml",
    "bindings/java/*/pom.xml",
    "bindings/java/spark/*/pom.xml",
    "README.md",
    "docs/**/*.md",
)


def main() -> None:
    (version,) = re.findall(r'const Version = "(.+)"', (ROOT / "core/doc.go").read_text())
    for path in (path for pattern in FILES for path in ROOT.glob(pattern)):
        old = path.read_text()
        new = re.sub(BEFORE + r"\d+\.\d+\.\d+", rf"\g<1>{version}", old)
        if new != old and "--check" in sys.argv:
            sys.exit(f"{path} does not have the version {version}: run make generate")
        elif new != old:
            path.write_text(new)


if __name__ == "__main__":
    main()
