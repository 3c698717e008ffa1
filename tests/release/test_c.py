"""The C header, the library's symbols, and the release's own contract test."""

import copy

import pytest
from pycparser import CParser, c_ast, c_generator

import lancecompact

from .support import CC, PROGRAMS, ROOT, assert_no_breaks, assert_reported, doctored, run

HEADER = "include/lancecompact.h"
LIBRARY = "build/liblancecompact.so"


def symbols(library):
    listed = run("nm", "--dynamic", "--defined-only", "--format=posix", library).stdout
    return {line.split()[0] for line in listed.splitlines()}


def symbol_breaks(old, new):
    return [f"{name} is not exported" for name in sorted(symbols(old) - symbols(new))]


def macros(header):
    lines = run(CC, "-std=c99", "-E", "-dM", header).stdout.splitlines()
    return {line.strip() for line in lines if line.lower().startswith("#define lancecompact")}


def has_type(expression, declaration):
    nameless = copy.deepcopy(declaration.type)
    innermost = nameless
    while not isinstance(innermost, c_ast.TypeDecl):
        innermost = innermost.type
    innermost.declname = None
    text = c_generator.CGenerator().visit(c_ast.Typename(None, [], None, nameless))
    # Through pointers, or a const at the top would not count.
    return f"__builtin_types_compatible_p(__typeof__({expression}) *, __typeof__({text}) *)"


def measures(node):
    """Constant expressions that cover all that a node declares."""
    if isinstance(node, c_ast.Typedef | c_ast.Decl) and node.name:
        defined = getattr(node.type, "type", None)
        if isinstance(defined, c_ast.Struct | c_ast.Union) and defined.decls:
            yield f"sizeof({node.name})"
            for field in defined.decls:
                yield f"offsetof({node.name}, {field.name})"
                yield has_type(f"(({node.name} *)0)->{field.name}", field)
        else:
            yield has_type(node.name, node)
    elif isinstance(node.type, c_ast.Enum):
        yield from (enumerator.name for enumerator in node.type.values.enumerators)
    else:
        raise NotImplementedError(f"{node.coord}: no measure for this declaration")


@pytest.fixture(scope="module")
def header_breaks(release, tmp_path_factory):
    """Measures the released header, and gives a function that has the compiler hold another header to that."""
    folder, released = tmp_path_factory.mktemp("header"), release / HEADER
    source = run(CC, "-std=c99", "-E", "-D__attribute__(x)=", "-D__extension__=", released).stdout
    declared = [node for node in CParser().parse(source).ext if node.coord.file == str(released)]
    expressions = [expression for node in declared for expression in measures(node)]
    prints = "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions)
    program = f"#include <stdio.h>\nint main(void) {{\n{prints}}}\n"
    run(CC, "-include", released, "-x", "c", "-", "-o", folder / "measure", input=program)
    values = run(folder / "measure").stdout.split()
    claims = [f"{each} == {value}" for each, value in zip(expressions, values, strict=True)]
    assertions = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)

    def breaks(header):
        done = run(CC, "-std=c11", "-fsyntax-only", "-include", header, "-x", "c", "-", input=assertions, check=False)
        errors = [line for line in done.stderr.splitlines() if "error" in line] or [done.stderr]
        return (errors if done.returncode else []) + [f"lost {m}" for m in sorted(macros(released) - macros(header))]

    return breaks


@pytest.fixture(scope="module")
def contract(release, released_python, tmp_path_factory):
    """Builds the release's contract test on its own header and library, and gives what runs it on another library."""
    folder = tmp_path_factory.mktemp("contract")
    linking = [f"-I{release}/include", f"-L{release}/build", "-llancecompact", "-pthread"]
    # FM is the release's example of a type that cannot be built, and no longer is one.
    source = (release / "capi/tests/contract.c").read_text()
    refusal = r'\"FM\""), NULL, NULL, &error), INDEX_TYPE, "FM"'
    (folder / "contract.c").write_text(doctored(source, refusal, refusal.replace("FM", "KD")))
    run(CC, "-std=c99", folder / "contract.c", f"-I{release}/capi/tests", "-o", folder / "contract", *linking)
    # An empty configuration, so that today's test helpers do not hide the release's.
    (folder / "pytest.ini").touch()
    tests = ["-m", "pytest", "-q", "-c", folder / "pytest.ini", "--noconftest", "--import-mode=importlib"]
    tests += ["--basetemp", folder / "tables", PROGRAMS / "c_contract.py"]
    given = {"CONTRACT": folder / "contract", "VERSION": lancecompact.__version__}
    return lambda library, *args: released_python(
        *tests, *args, env=given | {"LD_LIBRARY_PATH": library.parent}, cwd=folder, check=False
    )


def test_the_symbols_hold(release):
    assert_no_breaks(symbol_breaks(release / LIBRARY, ROOT / LIBRARY))


def test_the_header_holds(header_breaks):
    assert_no_breaks(header_breaks(ROOT / HEADER))


def test_the_released_contract_holds(contract):
    done = contract(ROOT / LIBRARY)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("old", "new", "reported"),
    [
        ("void lancecompact_free(void *memory);", "", "lancecompact_free"),
        ("uint32_t count", "uint64_t count", "lancecompact_index_plan_segments"),
        ("const char *lancecompact_version", "char *lancecompact_version", "lancecompact_version"),
        ("LANCECOMPACT_DECLARED = 15", "LANCECOMPACT_DECLARED = 16", "LANCECOMPACT_DECLARED == 15"),
        ("typedef int32_t lancecompact_status", "typedef int64_t lancecompact_status", "(lancecompact_status)"),
        ("(void *context, const char *operation,", "(const char *operation,", "(lancecompact_namespace_client)"),
        ("uint64_t tasks_total;", "uint64_t tasks_total, more;", "sizeof(lancecompact_progress)"),
        ("tasks_done;\n  uint64_t tasks_total", "tasks_total;\n  uint64_t tasks_done", "progress, tasks_done)"),
        ("uint64_t rows_total", "double rows_total", "->rows_total"),
        ("LANCECOMPACT_H", "LANCECOMPACT_INCLUDED", "lost #define LANCECOMPACT_H"),
    ],
)
def test_a_break_in_the_header_is_reported(release, header_breaks, tmp_path, old, new, reported):
    (tmp_path / "doctored.h").write_text(doctored((release / HEADER).read_text(), old, new))
    assert_reported(header_breaks(tmp_path / "doctored.h"), reported)


@pytest.fixture
def doctored_library(release, tmp_path):
    """Has one function, which does nothing. The dynamic linker finds the others in the release's library."""
    library = tmp_path / "liblancecompact.so"
    source = "int lancecompact_dataset_compact(void) { return 0; }"
    shared = [CC, "-shared", "-fPIC", "-x", "c", "-", "-o"]
    # Linked against a stand-in, since the release's library has this one's soname.
    run(*shared, tmp_path / "librest.so", input="")
    run(*shared, library, f"-L{tmp_path}", "-Wl,--no-as-needed", "-lrest", input=source)
    (tmp_path / "librest.so").unlink()
    (tmp_path / "librest.so").symlink_to(release / LIBRARY)
    return library


def test_a_lost_symbol_is_reported(release, doctored_library):
    assert_reported(symbol_breaks(release / LIBRARY, doctored_library), "lancecompact_dataset_open is not exported")


def test_a_broken_contract_is_reported(contract, doctored_library):
    done = contract(doctored_library, "-k", "bad_handles")
    assert done.returncode == 1 and "failed(lancecompact_dataset_compact(" in done.stdout, done.stdout + done.stderr
