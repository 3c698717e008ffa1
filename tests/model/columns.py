"""The columns that a table may have: their values, their indexes, and filters with their meaning in Python."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

import lance
import pyarrow as pa
from lance.indices import IndexConfig

LANCE_15 = int(lance.__version__.split(".")[0]) >= 15
WORDS = ["oak", "elm", "pine", "larch", "maple", "rowan", "willow"]
DIMENSIONS = 8
IN_BOX = "St_Intersects({}, ST_GeomFromText('POLYGON ((0.5 0.5, 4.5 0.5, 4.5 6.5, 0.5 6.5, 0.5 0.5))'))"
VECTOR_INDEXES = ["IVF_FLAT", "IVF_HNSW_SQ", "IVF_PQ", "IVF_HNSW_FLAT", "IVF_SQ", "IVF_RQ", "IVF_HNSW_PQ"]
VECTOR_INDEXES += ["IVF_HNSW_RQ"] * LANCE_15


@dataclass(frozen=True)
class Column:
    type: pa.DataType
    draw: Callable
    indexes: list = field(default_factory=list)
    filters: dict = field(default_factory=dict)
    # The path from the column to the field that is indexed.
    leaf: str = ""
    # A value for SQL to assign, and the type that a cast goes to.
    constant: object = None
    wider: pa.DataType | None = None
    first_format: str = "2.0"
    has_nulls: bool = True
    metadata: dict | None = None


def nullable(draw, share=0.1):
    return lambda rng: None if rng.random() < share else draw(rng)


def several(draw, most):
    return lambda rng: [draw(rng) for _ in range(rng.randint(0, most))]


def record(**draws):
    return lambda rng: {name: draw(rng) for name, draw in draws.items()}


def digit(rng):
    return rng.randrange(10)


def word(rng):
    return rng.choice(WORDS)


def phrase(rng):
    return " ".join(several(word, 5)(rng))


def is_null(value):
    return value is None


def known(holds):
    """SQL's filters pass no null."""
    return lambda value: value is not None and holds(value)


def below(name, holds):
    return lambda value: holds(value and value[name])


XY = pa.struct({"x": pa.int32(), "y": pa.string()})
xy = record(x=nullable(digit), y=nullable(word))

COLUMNS = {
    "id": Column(pa.int64(), None, ["BTREE"], {"{} > 100": lambda v: v > 100}),
    "count": Column(
        pa.int16(),
        nullable(lambda rng: rng.randint(-9, 30)),
        ["BTREE", "ZONEMAP", "BITMAP", "BLOOMFILTER"],
        {
            "{} IN (-1, 12)": known(lambda v: v in (-1, 12)),
            "NOT {} > 3": known(lambda v: v <= 3),
            "{} IS NULL": is_null,
        },
        constant=12,
        wider=pa.int64(),
    ),
    "price": Column(
        pa.float64(),
        nullable(lambda rng: rng.choice([0.25, float("-inf"), rng.uniform(-1, 1)])),
        ["ZONEMAP", "BTREE"],
        {"{} = 0.25": known(lambda v: v == 0.25), "{} < -0.5": known(lambda v: v < -0.5)},
        constant=0.25,
    ),
    "kind": Column(
        pa.string(),
        nullable(lambda rng: rng.choice(["", *WORDS[:3]])),
        ["BITMAP", "BLOOMFILTER", "BTREE", "ZONEMAP"],
        {"{} = 'elm'": known(lambda v: v == "elm"), "{} <> ''": known(bool), "{} IS NULL": is_null},
        constant="elm",
        wider=pa.large_string(),
    ),
    "grade": Column(
        pa.dictionary(pa.int8(), pa.string()),
        nullable(word),
        ["BITMAP"],
        {"{} = 'elm'": known(lambda v: v == "elm"), "{} IS NULL": is_null},
    ),
    "labels": Column(
        pa.list_(pa.string()),
        nullable(several(word, 3)),
        ["LABEL_LIST"],
        {
            "array_has_all({}, ['oak'])": known(lambda v: "oak" in v),
            "NOT array_has_any({}, ['elm', 'pine'])": known(lambda v: not {"elm", "pine"} & set(v)),
        },
    ),
    "body": Column(pa.string(), nullable(phrase), ["INVERTED"], constant="larch maple"),
    "title": Column(
        pa.string(),
        nullable(phrase),
        ["NGRAM", "FM"],
        {"contains({}, 'illo')": known(lambda v: "illo" in v)},
        constant="willow",
    ),
    "quote": Column(pa.string(), nullable(phrase), ["MINHASHLSH"], constant="oak elm pine larch"),
    "extra": Column(
        pa.json_(),
        nullable(lambda rng: json.dumps({"n": digit(rng)}).replace(" ", "")),
        ["JSON"],
        {"json_get_int({}, 'n') > 6": known(lambda v: json.loads(v)["n"] > 6)},
    ),
    "place": Column(
        pa.struct([pa.field(axis, pa.float64(), nullable=False) for axis in "xy"]),
        record(x=digit, y=digit),
        ["RTREE"],
        {IN_BOX: lambda v: 1 <= v["x"] <= 4 and 1 <= v["y"] <= 6},
        has_nulls=False,
        metadata={"ARROW:extension:name": "geoarrow.point", "ARROW:extension:metadata": "{}"},
    ),
    # Eighths are exact in float32.
    "vector": Column(
        pa.list_(pa.float32(), DIMENSIONS),
        nullable(lambda rng: [rng.randint(-40, 40) / 8 for _ in range(DIMENSIONS)], 0.05),
        VECTOR_INDEXES,
    ),
    # Format 2.0 has no null structs.
    "flat": Column(XY, xy, ["BITMAP"], {"{}.x = 0": below("x", known(lambda v: v == 0))}, leaf=".x", has_nulls=False),
    "nested": Column(
        pa.struct({"n": pa.int64(), "inner": XY}),
        nullable(record(n=digit, inner=nullable(xy, 0.3)), 0.3),
        ["BTREE", "ZONEMAP"],
        {"{}.n < 2": below("n", known(lambda v: v < 2)), "{}.n IS NULL": below("n", is_null)},
        leaf=".n",
        first_format="2.1",
    ),
    "items": Column(
        pa.list_(XY),
        nullable(several(nullable(xy, 0.3), 3)),
        ["LISTELEMENT"] * LANCE_15,
        {"array_any_match({}, e -> e.x = 0)": known(lambda v: any(e and e["x"] == 0 for e in v))},
        first_format="2.1",
    ),
    "lookup": Column(
        pa.map_(pa.string(), XY),
        nullable(lambda rng: [(key, nullable(xy, 0.3)(rng)) for key in WORDS[: rng.randrange(3)]]),
        first_format="2.2",
    ),
}

# Small pages and zones, so that a few hundred rows fill several.
CONFIGS = {
    "BITMAP": {},
    "BTREE": {"zone_size": 50},
    "ZONEMAP": {"rows_per_zone": 20},
    "BLOOMFILTER": {"number_of_items": 20},
    "JSON": {"target_index_type": "btree", "path": "n"},
    "LISTELEMENT": {"keys": ["x"]},
    "FM": {},
}


def new_field(column):
    return pa.field(column, COLUMNS[column].type, metadata=COLUMNS[column].metadata)


def index_arguments(index_type):
    """The keywords that both engines' builds take."""
    if index_type in CONFIGS:
        return {"index_type": IndexConfig(index_type.lower(), CONFIGS[index_type])}
    arguments = {"index_type": index_type}
    if index_type == "INVERTED":
        arguments["with_position"] = True
    if index_type in VECTOR_INDEXES:
        arguments |= {"num_partitions": 2, "max_iters": 2}
    if index_type.endswith("PQ"):
        arguments |= {"num_sub_vectors": 4, "num_bits": 4}
    return arguments
