"""The artifact as `mvn install` leaves it, on a table of today's stock Lance. `make test-java` runs this."""

import re
import shutil
import zipfile
from xml.etree import ElementTree

import pytest

from support import ROOT, fragment_count, read_rows, run, write_table

EXAMPLE = ROOT / "bindings/java/example"


def test_a_project_outside_the_checkout_compacts_a_table(tmp_path):
    project, uri = shutil.copytree(EXAMPLE, tmp_path / "project"), tmp_path / "table.lance"
    write_table(uri)
    before, fragments = read_rows(uri), fragment_count(uri)
    printed = run("mvn", "-B", "-q", "compile", "exec:java", f"-Dexec.args={uri}", cwd=project, timeout=900).stdout
    assert f"fragmentsRemoved={fragments}, fragmentsAdded=1" in printed
    assert fragment_count(uri) == 1
    assert read_rows(uri) == before


@pytest.mark.parametrize("module", ["core", "spark/spark-3.5", "spark/spark-4"])
def test_an_artifact_stands_alone_and_has_gsons_licence(module):
    target = ROOT / "bindings/java" / module / "target"
    pom = {child.tag.split("}")[1]: child.text for child in ElementTree.parse(target / ".flattened-pom.xml").getroot()}
    assert not {"parent", "dependencies"} & set(pom)
    with zipfile.ZipFile(target / f"{pom['artifactId']}-{pom['version']}.jar") as jar:
        assert b"Apache License" in jar.read("META-INF/licenses/gson/LICENSE.txt")
        assert all(name.startswith("org/lancecompact/") for name in jar.namelist() if name.endswith(".class"))


def test_the_manual_shows_that_projects_dependency():
    (dependency,) = re.findall(r"<dependency>.*</dependency>", (EXAMPLE / "pom.xml").read_text(), re.S)
    assert "".join(dependency.split()) in "".join((ROOT / "docs/java.md").read_text().split())
