"""The tables of the demo and the benchmark. Stock Lance writes them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import wordfreq


@cache
def _words() -> pa.Array:
    syllables = [onset + vowel for onset in ("", *"bdfgklmnprstv", "st", "th") for vowel in "aeiou"]
    random = np.random.default_rng(7)
    return pa.array("".join(random.choice(syllables, random.integers(1, 5))) for _ in range(8192))


def _lists(random: np.random.Generator, rows: int, longest: int, items: Callable[[int], object]) -> pa.Array:
    ends = np.zeros(rows + 1, np.int32)
    np.cumsum(random.integers(0, longest + 1, rows), out=ends[1:])
    return pa.ListArray.from_arrays(ends, items(int(ends[-1])))


def prose(
    random: np.random.Generator, rows: int, most_words: int, known: pa.Array | None = None, space: str = " "
) -> pa.Array:
    """Word ranks are log-uniform, so a few words are common and most are rare."""
    vocabulary = _words() if known is None else known

    def words(count: int) -> pa.Array:
        return vocabulary.take((len(vocabulary) ** random.random(count)).astype(np.int32) - 1)

    return pc.binary_join(_lists(random, rows, most_words, words), space)


def _labels(random: np.random.Generator, rows: int, stem: str, distinct: int) -> pa.Array:
    return pa.array(f"{stem}/{n:02}" for n in range(distinct)).take(random.integers(distinct, size=rows))


def passages(ids: range, dimensions: int) -> pa.Table:
    """Text with its embedding."""
    random, rows = np.random.default_rng(ids.start), len(ids)
    floats = random.standard_normal(rows * dimensions, np.float32)
    return pa.table(
        {
            "id": np.arange(ids.start, ids.stop),
            "corpus": _labels(random, rows, "corpus", 32),
            "passage": prose(random, rows, 60),
            "embedding": pa.FixedSizeListArray.from_arrays(floats, dimensions),
        }
    )


def topical_vectors(random: np.random.Generator, rows: int, dimensions: int = 128) -> np.ndarray:
    """Like real embeddings, they gather around topics, and vary along far fewer directions than they have."""
    fixed = np.random.default_rng(11)
    topics, directions = fixed.standard_normal((200, 24)), fixed.standard_normal((24, dimensions))
    meanings = topics[random.integers(len(topics), size=rows)] + 0.7 * random.standard_normal((rows, 24))
    return np.asarray(meanings @ directions + 0.3 * random.standard_normal((rows, dimensions)), np.float32)


def topics(ids: range) -> pa.Table:
    vectors = topical_vectors(np.random.default_rng(ids.start), len(ids))
    embeddings = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return pa.table({"id": np.arange(ids.start, ids.stop), "embedding": embeddings})


def orders(ids: range) -> pa.Table:
    """Narrow columns, each of which Lance compresses in another way."""
    random, rows = np.random.default_rng(ids.start), len(ids)
    numbers = np.arange(ids.start, ids.stop)
    return pa.table(
        {
            "id": numbers,
            "placed": pa.array(1_750_000_000_000 + 40 * numbers + random.integers(40, size=rows), pa.timestamp("ms")),
            "customer": random.integers(800_000, size=rows),
            "region": _labels(random, rows, "region", 16),
            "discount": pa.array(random.exponential(5, rows), mask=random.random(rows) < 0.25),
            "paid": random.random(rows) < 0.95,
            "comment": prose(random, rows, 12),
            "items": _lists(random, rows, 4, lambda count: random.integers(1000, size=count, dtype=np.int32)),
        }
    )


@cache
def _real_words(language: str) -> pa.Array:
    return pa.array(wordfreq.top_n_list(language, 50_000))


def foreign_prose(language: str, ids: range) -> pa.Table:
    """Real words in random order."""
    passages = prose(
        np.random.default_rng(ids.start), len(ids), 60, _real_words(language), "" if language == "zh" else " "
    )
    return pa.table({"id": np.arange(ids.start, ids.stop), "passage": passages})


def places(ids: range) -> pa.Table:
    """Columns for the rarer types of index."""
    random, rows = np.random.default_rng(ids.start), len(ids)
    point = pa.struct([pa.field(axis, pa.float64(), nullable=False) for axis in "xy"])
    ranks, names = pc.cast(random.integers(100_000, size=rows), pa.string()), _labels(random, rows, "place", 64)

    def visits(count: int) -> pa.Array:
        return pa.StructArray.from_arrays([_labels(random, count, "by", 64), random.random(count)], ["by", "stay"])

    columns = {
        "id": np.arange(ids.start, ids.stop),
        "kind": names.dictionary_encode(),
        "meta": pc.binary_join_element_wise('{"name": "', names, '", "rank": ', ranks, "}", "").cast(pa.json_()),
        "visits": _lists(random, rows, 4, visits),
    }
    geometry = pa.field("point", point, metadata={"ARROW:extension:name": "geoarrow.point"})
    return pa.table(columns).append_column(geometry, pa.StructArray.from_arrays(random.random((2, rows)), type=point))


@dataclass(frozen=True)
class Table:
    make: Callable[[range], pa.Table]
    fragments: int
    fragment_rows: int
    # Runs on the written table, to delete rows or build indexes.
    finish: Callable[[lance.LanceDataset], object] | None = None
    # About how many rows each version adds.
    commit_rows: int = 100_000

    def write(self, uri: str, scale: float = 1) -> None:
        """Scale multiplies the fragments. The rows are made a part at a time, so memory does not grow with it."""
        rows = max(2, round(self.fragments * scale)) * self.fragment_rows
        step = max(1, self.commit_rows // self.fragment_rows) * self.fragment_rows
        for start in range(0, rows, step):
            part = self.make(range(start, min(start + step, rows)))
            mode = "append" if start else "create"
            dataset = lance.write_dataset(part, uri, mode=mode, max_rows_per_file=self.fragment_rows)
        if self.finish:
            self.finish(dataset)


def delete_a_seventh(dataset: lance.LanceDataset) -> None:
    dataset.delete("id % 7 = 0")


def passages_without(column: str, ids: range) -> pa.Table:
    return passages(ids, dimensions=32).drop_columns(column)


def index_three_columns(dataset: lance.LanceDataset) -> None:
    dataset.create_scalar_index("id", "BTREE")
    dataset.create_scalar_index("corpus", "BITMAP")
    dataset.create_index("embedding", "IVF_PQ", num_partitions=64, num_sub_vectors=4)


def index_text_and_delete(dataset: lance.LanceDataset) -> None:
    dataset.create_scalar_index("passage", "INVERTED", with_position=True)
    delete_a_seventh(dataset)


def index_graph_and_delete(dataset: lance.LanceDataset) -> None:
    dataset.create_index("embedding", "IVF_HNSW_SQ", num_partitions=8)
    delete_a_seventh(dataset)


def compact(dataset: lance.LanceDataset) -> None:
    dataset.optimize.compact_files()


# These are there to be compacted.
FRAGMENTED = {
    "trickle": Table(partial(passages, dimensions=128), fragments=2000, fragment_rows=100),
    "embeddings": Table(partial(passages, dimensions=768), fragments=50, fragment_rows=5000),
    "scalars": Table(orders, fragments=200, fragment_rows=25_000),
    "deletes": Table(partial(passages, dimensions=768), fragments=50, fragment_rows=5000, finish=delete_a_seventh),
    "indexed": Table(
        partial(passages_without, "passage"), fragments=100, fragment_rows=20_000, finish=index_three_columns
    ),
    "inverted": Table(
        partial(passages_without, "embedding"), fragments=100, fragment_rows=5000, finish=index_text_and_delete
    ),
    "hnsw": Table(
        partial(passages_without, "passage"), fragments=100, fragment_rows=2000, finish=index_graph_and_delete
    ),
}
TABLES = FRAGMENTED | {
    "topics": Table(topics, fragments=20, fragment_rows=5000),
    "prose": Table(partial(passages_without, "embedding"), fragments=100, fragment_rows=5000),
    "versions": Table(partial(passages, dimensions=32), 2000, fragment_rows=20, finish=compact, commit_rows=20),
}
TABLES["places"] = Table(places, fragments=40, fragment_rows=50_000)
TABLES["notes"] = replace(TABLES["prose"], fragments=20)
LANGUAGES = {
    "Arabic": "ar", "Danish": "da", "Dutch": "nl", "Finnish": "fi", "French": "fr", "German": "de", "Greek": "el",
    "Hungarian": "hu", "Italian": "it", "Norwegian": "nb", "Portuguese": "pt", "Romanian": "ro", "Russian": "ru",
    "Spanish": "es", "Swedish": "sv", "Tamil": "ta", "Turkish": "tr",
}  # fmt: skip
TABLES |= {code: Table(partial(foreign_prose, code), 40, 5000) for code in [*LANGUAGES.values(), "zh"]}
