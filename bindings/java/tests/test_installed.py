"""The artifact as `mvn install` leaves it, on a table of today's stock Lance. `make test-java` runs this."""

import re
import shutil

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


def test_the_readme_shows_that_projects_dependency():
    (dependency,) = re.findall(r"<dependency>.*</dependency>", (EXAMPLE / "pom.xml").read_text(), re.S)
    assert "".join(dependency.split()) in "".join((ROOT / "README.md").read_text().split())
