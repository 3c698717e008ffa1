"""The Go package `core`, judged by apidiff through goapi/."""

import pytest

from .support import GO, HERE, ROOT, assert_no_breaks, assert_reported, doctored, run


@pytest.fixture(scope="module")
def breaks():
    tool = ROOT / "build/tools/goapi"
    run(GO, "build", "-buildvcs=false", "-o", tool, ".", cwd=HERE / "goapi")

    def between(old, new):
        # Each release has another value of that constant. That method took an internal type, and panicked on nil.
        harmless = ("Version: value ", "CleanupOptions.Unattended: removed")
        return [line for line in run(tool, old, new).stdout.splitlines() if not line.startswith(harmless)]

    return between


def test_the_api_holds(breaks, release):
    assert_no_breaks(breaks(release, ROOT))


TYPES = """
type Kind int
type Part struct{ ID int }
type Report struct {
    Part
    Rows int64 `json:"rows"`
    Kind Kind
}
func (r Report) Empty() bool { return r.Rows == 0 }
func (r *Report) Set(name string) error { return nil }
"""
INNER = f"""package inner
{TYPES}
type Detail struct{{ Text string }}
type State struct{{ Step int }}
"""
ALIASES = """
type Kind = inner.Kind
type Part = inner.Part
type Report = inner.Report
"""
CORE = f"""package core
import ("context"; "example.invalid/m/core/internal/inner")
{ALIASES}
const Version = "1"
const KindIO Kind = 1
type Outcome[T any] struct{{ Value T }}
func Run(ctx context.Context, names ...string) (Outcome[Report], error) {{ panic(0) }}
func Explain(*inner.State) inner.Detail {{ panic(0) }}
"""


def module(folder, core=CORE, inner=INNER):
    (folder / "core/internal/inner").mkdir(parents=True)
    (folder / "go.mod").write_text("module example.invalid/m\ngo 1.26\n")
    (folder / "core/core.go").write_text(core)
    (folder / "core/internal/inner/inner.go").write_text(inner)
    return folder


@pytest.mark.parametrize("real", [False, True], ids=["alias", "real"])
@pytest.mark.parametrize(
    ("old", "new", "reported"),
    [
        ("    Kind Kind\n", "", "Report.Kind: removed"),
        ("Rows int64", "Rows int32", "Report.Rows: changed"),
        ("ID int", "Id int", "Report.ID: removed"),
        ("    Part\n", "    Part Part\n", "Report.ID: removed"),
        (") Set(", ") set(", "Set: removed"),
        ("(r Report) Empty", "(r *Report) Empty", "Report.Empty: removed"),
        ("Kind Kind\n", "Kind Kind\nNames []string\n", "comparable"),
        ("Kind Kind\n", "Kind Kind\nsecret int\n", "Report: gained an unexported field"),
        ('json:"rows"', 'json:"count"', "Report.Rows: JSON tag"),
        ("type Kind int", "type Kind float64", "Kind: changed"),
    ],
)
def test_a_break_inside_an_aliased_type_is_reported(breaks, tmp_path, real, old, new, reported):
    types = doctored(TYPES, old, new)
    change = {"core": doctored(CORE, ALIASES, types)} if real else {"inner": doctored(INNER, TYPES, types)}
    assert_reported(breaks(module(tmp_path / "old"), module(tmp_path / "new", **change)), reported)


@pytest.mark.parametrize(
    ("file", "old", "new", "reported"),
    [
        ("core", "func Run", "func Start", "Run: removed"),
        ("core", "...string", "[]string", "Run: changed"),
        ("core", "Kind = 1", "Kind = 2", "KindIO: value changed"),
        ("core", "Value T", "Result T", "Value: removed"),
        ("core", "const Version", "const version", "Version: removed"),
        ("core", "Part = inner.Part", "Part inner.Part", "Report.Part: changed"),
        ("inner", "Text string", "", "Detail.Text: removed"),
    ],
)
def test_another_break_is_reported(breaks, tmp_path, file, old, new, reported):
    change = {file: doctored({"core": CORE, "inner": INNER}[file], old, new)}
    assert_reported(breaks(module(tmp_path / "old"), module(tmp_path / "new", **change)), reported)


@pytest.mark.parametrize(
    "change",
    [
        {"core": doctored(CORE, ALIASES, TYPES)},
        {"core": doctored(CORE, '"1"', '"2"')},
        {"inner": doctored(INNER, "Kind Kind\n", "Kind Kind\nBytes int64\n")},
        {"inner": doctored(INNER, "Step int", "")},
    ],
    ids=["real types for aliases", "the next version", "a new field", "a type out of a caller's reach"],
)
def test_this_is_no_break(breaks, tmp_path, change):
    assert_no_breaks(breaks(module(tmp_path / "old"), module(tmp_path / "new", **change)))
