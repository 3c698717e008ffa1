"""The jars' public classes, judged by japicmp, and what the release serialised."""

import hashlib
import shutil
from pathlib import Path
from xml.etree import ElementTree

import lance
import pytest

from .support import HERE, PROGRAMS, RELEASE, ROOT, assert_no_breaks, assert_reported, doctored, run

INTERNAL = "org.lancecompact.internal"
ARTIFACTS = ("lancecompact", "lancecompact-spark-3.5_2.12", "lancecompact-spark-4_2.13")
CORE = "lancecompact.jar"
# These JVMs end before the optimising compiler would pay.
SHORT_LIVED = "-XX:TieredStopAtLevel=1"


def java(classpath, *args, **options):
    return run("java", SHORT_LIVED, "-cp", classpath, *args, **options)


def build_classpath(project, output, *options):
    goal = ["org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath", f"-Dmdep.outputFile={output}"]
    run("mvn", "--batch-mode", "--quiet", "--file", project, *options, *goal, env={"JAVA_TOOL_OPTIONS": SHORT_LIVED})


def cached(folder, key, fill):
    """Fills the folder again if the key is new, or if a jar that it names has left the Maven repository."""
    stamp = folder / "key"
    named = [jar for file in folder.glob("*.classpath") for jar in file.read_text().split(":") if jar]
    if not stamp.exists() or stamp.read_text() != key or not all(Path(jar).exists() for jar in named):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        stamp.write_text(key)
    return folder


def digest(files):
    return hashlib.sha256(b"".join(bytes(file) + file.read_bytes() for file in files if file.exists())).hexdigest()


def package(tree, folder):
    """Puts each jar in the folder, beside the class path that Spark provides. It installs none."""
    project = tree / "bindings/java"
    for stale in project.rglob("target/.flattened-pom.xml"):
        stale.unlink()
    options = [f"-Dlancecompact.prebuilt={tree}/build", "-Dmaven.test.skip", "-DincludeScope=provided", "package"]
    build_classpath(project, "target/provided", *options)
    for pom in project.rglob("target/.flattened-pom.xml"):
        name, version = (ElementTree.parse(pom).findtext(f"{{*}}{key}") for key in ("artifactId", "version"))
        if name in ARTIFACTS:
            shutil.copy(pom.with_name(f"{name}-{version}.jar"), folder / f"{name}.jar")
            shutil.copy(pom.with_name("provided"), folder / f"{name}.classpath")


@pytest.fixture(scope="module")
def released(release):
    return cached(release / "build/jars", RELEASE, lambda folder: package(release, folder))


@pytest.fixture(scope="module")
def today():
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", "bindings/java", "include", cwd=ROOT).stdout
    inputs = [ROOT / name for name in [*listed.split("\0")[:-1], "build/liblancecompact.so"]]
    return cached(ROOT / "build/jars", digest(inputs), lambda folder: package(ROOT, folder))


@pytest.fixture(scope="module")
def breaks(tmp_path_factory):
    pom = HERE / "japicmp/pom.xml"
    tool = cached(ROOT / "build/tools/japicmp", digest([pom]), lambda to: build_classpath(pom, to / "tool.classpath"))

    def between(old, new):
        report, sides = tmp_path_factory.mktemp("japicmp") / "report.xml", []
        for side, jar in {"old": old, "new": new}.items():
            # The jar is on its own class path for the internal classes that public ones extend.
            classpath = f"{jar}:{jar.with_suffix('.classpath').read_text()}".rstrip(":")
            sides += [f"--{side}", jar, f"--{side}-classpath", classpath]
        java((tool / "tool.classpath").read_text(), "japicmp.JApiCmp", *sides, "--exclude", INTERNAL, "-x", report)
        classes = ElementTree.parse(report).findall("classes/class")
        assert classes, "japicmp compared nothing"
        return [line for each in classes for line in incompatible(each, "")]

    return between


def incompatible(element, path):
    if name := element.get("fullyQualifiedName") or element.get("name") or element.get("superclassOld"):
        path = f"{path} {name}".strip()
    harmless = {element.get("binaryCompatible"), element.get("sourceCompatible")} == {"true"}
    if element.tag == "compatibilityChange" and not harmless:
        yield f"{path}: {element.get('type')}"
    for child in element:
        yield from incompatible(child, path)


@pytest.fixture
def doctored_jar(release, released, tmp_path):
    """Copies a released jar, with some classes compiled anew. A change is a class, and old and new text."""

    def make(name, *changes):
        jar, provided = released / name, (released / name).with_suffix(".classpath")
        for cls, old, new in changes:
            (source,) = (release / "bindings/java").rglob(f"src/main/java/org/lancecompact/{cls}.java")
            text = doctored(source.read_text(), old, new)
            (tmp_path / source.name).write_text(text.replace("com.google.gson", f"{INTERNAL}.gson"))
        options = [f"-J{SHORT_LIVED}", "-proc:none", "--release", "11", "-cp", f"{jar}:{provided.read_text()}"]
        run("javac", *options, "-d", tmp_path / "classes", *tmp_path.glob("*.java"))
        shutil.copy(provided, tmp_path)
        run("jar", "--update", "--file", shutil.copy(jar, tmp_path), "-C", tmp_path / "classes", ".")
        return tmp_path / name

    return make


@pytest.mark.parametrize("artifact", ARTIFACTS)
def test_the_public_classes_hold(breaks, released, today, artifact):
    assert (today / f"{artifact}.jar").exists(), f"{artifact} is no longer built"
    assert_no_breaks(breaks(released / f"{artifact}.jar", today / f"{artifact}.jar"))


def test_breaks_in_the_core_jar_are_reported(breaks, released, doctored_jar):
    jar = doctored_jar(
        CORE,
        ("compaction/CompactionPlan", "public int getMaxReplans", "public long getMaxReplans"),
        ("compaction/RewriteResult", "getReadVersion()", "getReadVersion() throws Exception"),
        ("compaction/Compaction", "void discardCompaction", "void discard"),
        ("internal/Handle", "boolean closed()", "boolean isClosed()"),
    )
    found = breaks(released / CORE, jar)
    assert_reported(found, "CompactionPlan getMaxReplans", "METHOD_RETURN_TYPE_CHANGED")
    assert_reported(found, "RewriteResult getReadVersion", "METHOD_NOW_THROWS_CHECKED_EXCEPTION")
    assert_reported(found, "Compaction discardCompaction", "METHOD_REMOVED")
    assert_reported(found, "Dataset", "METHOD_REMOVED_IN_SUPERCLASS")
    assert not [line for line in found if line.startswith(INTERNAL)]


def test_a_break_in_a_spark_jar_is_reported(breaks, released, doctored_jar):
    name, extension = f"{ARTIFACTS[1]}.jar", "LanceCompactSparkSessionExtensions"
    jar = doctored_jar(name, (f"spark/{extension}", f"public {extension}()", f"private {extension}()"))
    assert_reported(breaks(released / name, jar), extension, "CONSTRUCTOR_LESS_ACCESSIBLE")


@pytest.fixture(scope="module")
def finish(released, released_python, tmp_path_factory):
    """Has the release serialise unfinished work, and gives what checks that another jar can finish it."""
    folder = tmp_path_factory.mktemp("serialised")
    released_python("-c", "import store, sys; store.write(sys.argv[1])", folder / "table", cwd=PROGRAMS)
    run("javac", f"-J{SHORT_LIVED}", "-cp", released / CORE, "-d", folder, PROGRAMS / "Stored.java")
    described = java(f"{released / CORE}:{folder}", "Stored", "write", folder / "table", folder / "work").stdout

    def check(jar):
        uri = shutil.copytree(folder / "table", tmp_path_factory.mktemp("finished") / "table")
        before = lance.dataset(uri).to_table()
        assert java(f"{jar}:{folder}", "Stored", "finish", uri, folder / "work").stdout == described
        stock = lance.dataset(uri)
        assert (len(stock.get_fragments()), stock.to_table().sort_by("id")) == (3, before)
        assert [stock.stats.index_stats(name)["num_indexed_rows"] for name in ("stored", "planned")] == [600, 600]
        assert stock.to_table(filter="id >= 70").sort_by("id") == before.slice(70)

    return check


def test_serialised_work_is_finished(finish, today):
    finish(today / CORE)


@pytest.mark.parametrize(
    ("change", "reported"),
    [
        (("compaction/RewriteResult", "serialVersionUID = 1", "serialVersionUID = 2"), "InvalidClassException"),
        (("compaction/CompactionTask", "options", "settings"), "NullPointerException"),
    ],
    ids=["another version", "a renamed field"],
)
def test_a_break_in_serialisation_is_reported(finish, doctored_jar, change, reported):
    jar = doctored_jar(CORE, change)
    with pytest.raises(AssertionError, match=reported):
        finish(jar)
