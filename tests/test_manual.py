"""The example that each guide starts with works. Those of LanceDB, Ray and Spark are run by their own tests."""

import os
import re
import sys

import lance
import pytest

from support import ROOT, TOOLS, fragment_count, read_rows, run, run_python, write_table


def first_example(guide):
    return re.search(r"```\w+\n(.*?)```", (ROOT / f"docs/{guide}.md").read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("guide", ["pylance", "cli", "unattended", "go"])
def test_an_example_compacts(tmp_path, guide):
    uri = tmp_path / "events.lance"
    before = write_table(uri).to_table()
    if guide == "go":
        run("go", "run", "-trimpath", "-tags=grpcnotrace", "./examples/go", uri, cwd=ROOT, timeout=900)
    else:
        program = [sys.executable, "-c"] if guide == "pylance" else ["sh", "-ec"]
        run(*program, first_example(guide), cwd=tmp_path, env=os.environ | {"PATH": f"{TOOLS}:{os.environ['PATH']}"})
    assert fragment_count(uri) == 1 and read_rows(uri) == before


def test_the_example_of_sorting(tmp_path):
    run_python(first_example("sorting"), cwd=tmp_path)
    assert lance.dataset(tmp_path / "events.lance").to_table()["at"].to_pylist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("guide", "path"),
    [
        ("c", "examples/c/compact.c"),
        ("go", "examples/go/main.go"),
        ("java", "bindings/java/example/src/main/java/example/Compact.java"),
    ],
)
def test_a_guide_shows_the_program_that_tests_run(guide, path):
    assert first_example(guide) == (ROOT / path).read_text()


def test_the_chart_has_the_manuals_figures():
    assert run(sys.executable, ROOT / "bench/chart.py").stdout == (ROOT / "docs/benchmark.svg").read_text()


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], (page, anchor)
