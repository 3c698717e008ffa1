"""Compares what stock Lance reads from one version with the model."""

from collections import Counter

import numpy as np
import pyarrow as pa
from lance.query import MatchQuery, MinHashQuery, PhraseQuery

from . import stock_faults
from .columns import COLUMNS, DIMENSIONS, VECTOR_INDEXES
from .world import Fault

QUERY = np.linspace(-1, 1, DIMENSIONS, dtype="float32")


def check_version(ds, contents):
    check_rows(ds, contents)
    found = {index.name for index in ds.describe_indices() if not index.name.startswith("__")}
    if found != contents.indexes.keys():
        raise Fault("indexes", f"the table has {sorted(found)}, not {sorted(contents.indexes)}")
    for column, index_type in contents.indexes.items():
        name, values = contents.name(column), contents.values(column)
        if index_type in VECTOR_INDEXES:
            check_vector_search(ds, name, values, index_type)
        elif index_type == "INVERTED":
            check_text_search(ds, name, values)
        elif index_type == "MINHASHLSH" and not stock_faults.minhash_search_without_coverage(ds, column):
            check_similar_text(ds, name, values)
        for template, holds in COLUMNS[column].filters.items():
            where = template.format(name)
            want = [key for key, value in values.items() if holds(value)]
            check_ids(index_type, where, ds.to_table(["id"], filter=where), want)


def check_ids(symptom, question, found, want):
    got, want = Counter(found["id"].to_pylist()), Counter(want)
    if got != want:
        missing, extra = sorted(want - got), sorted(got - want)
        raise Fault(symptom, f"{question} lacks {len(missing)} ids {missing[:5]}, and adds {len(extra)} {extra[:5]}")


def check_values(symptom, name, ids, got, want):
    for key, a, b in zip(ids, got, want, strict=True):
        if a != b:
            raise Fault(symptom, f"{name} of id {key} is {a!r}, not {b!r}")


def check_rows(ds, contents):
    found, ids = ds.to_table(), sorted(contents.rows)
    check_ids("rows", "a scan", found, ids)
    if found.column_names != [field.name for field in contents.fields.values()]:
        raise Fault("columns", found.column_names)
    if "grade" in contents.fields:  # Arrow cannot join dictionaries that hold a null
        name = contents.name("grade")
        found = found.set_column(found.column_names.index(name), name, found[name].cast(pa.string()))
    found = found.sort_by("id")
    for column, field in contents.fields.items():
        array, want = found[field.name].combine_chunks(), [contents.rows[key].get(column) for key in ids]
        check_values("values", field.name, ids, array.to_pylist(), want)
        if "struct" in str(field.type):
            check_values("leaves", field.name, ids, unmasked(array), [hollow(each, field.type) for each in want])
        for path in leaf_paths(field.type):
            name = ".".join([field.name, *path])
            alone = ds.to_table({"id": "id", "leaf": name}).sort_by("id")["leaf"].to_pylist()
            check_values("leaves", name, ids, alone, [descend(each, path) for each in want])


def leaf_paths(kind, path=()):
    if pa.types.is_struct(kind):
        return [each for field in kind for each in leaf_paths(field.type, (*path, field.name))]
    return [path] if path else []


def descend(value, path):
    for name in path:
        value = value and value[name]
    return value


def unmasked(array):
    """An array's values, in which a null struct shows what its fields hold."""
    if pa.types.is_struct(array.type):
        return list(zip(*(unmasked(array.field(i)) for i in range(array.type.num_fields)), strict=True))
    if pa.types.is_list(array.type) or pa.types.is_map(array.type):
        items, offsets = unmasked(array.values), array.offsets.to_pylist()
        return [
            items[offsets[i] : offsets[i + 1]] if valid else None for i, valid in enumerate(array.is_valid().tolist())
        ]
    return array.to_pylist()


def hollow(value, kind):
    """What unmasked should give for a value: each field of a null struct is null."""
    if pa.types.is_struct(kind):
        return tuple(hollow(value and value[field.name], field.type) for field in kind)
    if value and pa.types.is_map(kind):
        return [(key, hollow(item, kind.item_type)) for key, item in value]
    if value and pa.types.is_list(kind):
        return [hollow(item, kind.value_type) for item in value]
    return value


def check_text_search(ds, name, texts):
    for query, words in ((MatchQuery, "rowan"), (PhraseQuery, "larch maple")):
        found = ds.to_table(["id", "_score"], full_text_query=query(words, name))
        check_ids("INVERTED", repr(words), found, [key for key, text in texts.items() if words in (text or "")])


def check_similar_text(ds, name, texts):
    """Equal texts have equal signatures, and those that share no word are never at a distance of 0."""
    for text in sorted({text for text in texts.values() if text and text.count(" ") > 2})[:1]:
        found = ds.to_table(["id", "_distance"], nearest=MinHashQuery(text, name), limit=len(texts))
        same = [row["id"] for row in found.to_pylist() if row["_distance"] == 0]
        alike = {key for key in same if set((texts.get(key) or "").split()) == set(text.split())}
        check_ids("MINHASHLSH", repr(text), pa.table({"id": same}), alike | {k for k in texts if texts[k] == text})


def check_vector_search(ds, name, values, index_type):
    vectors = {key: vector for key, vector in values.items() if vector is not None}
    for k in (5, len(values) + 1000):
        found = ds.to_table(["id", "_distance"], nearest={"column": name, "q": QUERY, "k": k, "nprobes": 64})
        ids = found["id"].to_pylist()
        # A graph may leave a few rows out of reach.
        least = min(k, len(vectors) * (0.9 if "HNSW" in index_type else 1))
        check_ids(index_type, f"the nearest {k}", found, vectors.keys() & ids)
        if len(ids) < least and not stock_faults.search_comes_up_short(k):
            raise Fault(index_type, f"the nearest {k} of {len(vectors)} vectors are only {len(ids)}")
        if index_type.endswith("FLAT") and ids:
            exact = np.square(np.array([vectors[key] for key in ids]) - QUERY).sum(axis=1)
            if wrong := [ids[i] for i in np.flatnonzero(~np.isclose(found["_distance"], exact, rtol=1e-4))]:
                raise Fault(index_type, f"the distances of ids {wrong[:5]} are not those of their vectors")
