"""The Python package's names, signatures, defaults and bases, judged by griffe."""

import builtins
import shutil

import griffe
import pytest

from .support import ROOT, assert_no_breaks, assert_reported, doctor

SOURCE = "bindings/python/src"
MODULES = ("", ".optimize", ".indices", ".ray")


def load(source):
    package = griffe.load("lancecompact", search_paths=[source], allow_inspection=False, try_relative_path=False)
    assert package.filepath.is_relative_to(source)
    return package


def find(owner, expression):
    """Our class that a name stands for, or None."""
    path = getattr(expression, "canonical_path", "")
    if not path.startswith("lancecompact."):
        return None
    found = owner.modules_collection[path]
    found = found.final_target if found.is_alias else found
    return found if found.is_class else None


def named_by(member, annotation):
    names = annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else ()
    return [found for name in names if (found := find(member, name))]


def keyword_classes(member):
    """The TypedDicts of `**keywords: Unpack[...]`."""
    rest = [each for each in getattr(member, "parameters", ()) if each.kind is griffe.ParameterKind.var_keyword]
    return [cls for each in rest for cls in named_by(member, each.annotation)]


def classes_in(member):
    """Our classes that a member returns or holds, or whose keys are its keywords."""
    return named_by(member, member.annotation) + keyword_classes(member)


def pairs(old, new, seen):
    """Each released object with its heir, also the classes that no module exports, such as `dataset.optimize`'s."""
    old, new = (each.final_target if each.is_alias else each for each in (old, new))
    if (old.path, new.path) in seen or old.kind is not new.kind:
        return
    seen.add((old.path, new.path))
    yield old, new
    if old.is_module or old.is_class:
        for name, member in old.all_members.items():
            if member.is_public and name in new.all_members:
                yield from pairs(member, new.all_members[name], seen)
    else:
        heirs = classes_in(new)
        by_name = {heir.name: heir for heir in heirs}
        for place, reached in enumerate(classes_in(old)):
            if heir := by_name.get(reached.name, heirs[place] if place < len(heirs) else None):
                yield from pairs(reached, heir, seen)


def ancestors(cls):
    """The names by which `except` and isinstance know a class."""
    for base in cls.bases:
        if ours := find(cls, base):
            yield ours.name
            yield from ancestors(ours)
        elif builtin := getattr(builtins, base.canonical_path, None):
            yield from (each.__name__ for each in builtin.__mro__[:-1])
        else:
            yield base.canonical_path


def keywords(function):
    keys = {key for cls in keyword_classes(function) for key in cls.all_members}
    return keys | {each.name for each in function.parameters}


def breaks(old_source, new_source):
    old, new = load(old_source), load(new_source)
    exported = {name for module in MODULES for name in old.modules_collection[f"lancecompact{module}"].exports}
    found = set()
    for was, now in pairs(old, new, set()):
        if was.is_module or was.is_class:
            for each in griffe.find_breaking_changes(was, now):
                # It counts bases, private ones too. The check below names them.
                if each.kind is not griffe.BreakageKind.CLASS_REMOVED_BASE:
                    detail = [getattr(value, "name", value) for value in (each.old_value, each.new_value)]
                    found.add(f"{each.obj.path}: {each.kind.value}: {detail[0]} -> {detail[1]}")
        if was.is_class:
            lost = set(ancestors(was)) - set(ancestors(now))
            public = {name for name in lost if name in exported or hasattr(builtins, name) or "." in name}
            found |= {f"{was.path}: is no longer a {name}" for name in public}
        elif was.is_function:
            # griffe trusts **keywords to take a lost keyword, but ours ignore or refuse what they do not know.
            named = {each.name for each in was.parameters if each.kind is griffe.ParameterKind.keyword_only}
            found |= {f"{was.path}: lost the keyword {name}" for name in named - keywords(now)}
        if (was.is_function or was.is_attribute) and len(classes_in(now)) < len(classes_in(was)):
            found.add(f"{was.path}: is no longer annotated with {[cls.name for cls in classes_in(was)]}")
    return sorted(found)


def test_the_api_holds(release):
    assert_no_breaks(breaks(release / SOURCE, ROOT / SOURCE))


@pytest.fixture
def copy(release, tmp_path):
    return shutil.copytree(release / SOURCE, tmp_path / "src", ignore=shutil.ignore_patterns("*.so", "__pycache__"))


@pytest.mark.parametrize(
    ("file", "old", "new", "reported"),
    [
        ("__init__", "compact_database", "compact_files", ["compact_database", "removed"]),
        ("ray", "def optimize_indices(", "def optimise_indices(", ["ray.optimize_indices", "removed"]),
        ("optimize", "def plan(dataset:", "def plan(table:", ["Compaction.plan", "Parameter was removed"]),
        ("optimize", "def json(self)", "def text(self)", ["json", "removed"]),
        ("optimize", "    def num_tasks", "    @property\n    def num_tasks", ["num_tasks", "kind"]),
        ("indices", "path: str\n    size_bytes: int", "size_bytes: int\n    path: str", ["IndexFile", "moved"]),
        ("_indexing", "def drop_index(self, name: str", "def drop_index(self, name: str, force", ["force"]),
        ("_dataset", "retrain: bool = False", "retrain: bool = True", ["optimize_indices", "default"]),
        ("_dataset", "        retrain: bool = False,\n", "", ["optimize_indices: lost the keyword retrain"]),
        ("_dataset", "-> DatasetOptimizer:", "-> Any:", ["optimize: is no longer annotated"]),
        ("_options", "    max_replans: int | None\n", "", ["max_replans", "removed"]),
        ("_metrics", "tasks_left", "tasks_over", ["tasks_left", "removed"]),
        ("_errors", "ConflictError(OSError)", "ConflictError(RuntimeError)", ["is no longer a OSError"]),
        ("_errors", "(KeyError, RuntimeError,", "(LookupError, RuntimeError,", ["is no longer a KeyError"]),
    ],
)
def test_a_break_is_reported(release, copy, file, old, new, reported):
    doctor(copy / f"lancecompact/{file}.py", old, new)
    assert_reported(breaks(release / SOURCE, copy), *reported)


def test_a_lost_module_is_reported(release, copy):
    (copy / "lancecompact/ray.py").unlink()
    assert_reported(breaks(release / SOURCE, copy), "lancecompact.ray", "removed")


def test_private_names_and_narrower_bases_are_no_break(release, copy):
    doctor(copy / "lancecompact/_dataset.py", "DatasetOptimizer", "Optimizer")
    doctor(copy / "lancecompact/optimize.py", "_Step", "_Text")
    doctor(copy / "lancecompact/_errors.py", "ExistsError(RuntimeError, ValueError)", "ExistsError(NotFoundError)")
    assert_no_breaks(breaks(release / SOURCE, copy))
