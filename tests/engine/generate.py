"""Seeded random schemas, and data for them that varies enough to reach every encoding."""

import numpy as np
import pyarrow as pa

FIXED = [
    *(pa.int8(), pa.uint8(), pa.int16(), pa.uint16(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64()),
    *(pa.float32(), pa.float64(), pa.date32(), pa.timestamp("ns", "UTC"), pa.duration("s"), pa.bool_()),
    *(pa.decimal128(30, 2), pa.decimal256(60, 0), pa.binary(3), pa.binary(300)),
]
VARIABLE = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()]
HINTS = [
    {"compression": "zstd"},
    {"compression": "zstd", "compression-level": "7", "bss": "on"},
    {"compression": "lz4"},
    {"compression": "none"},
    {"structural-encoding": "fullzip"},
    {"rle-threshold": "0.9", "minichunk-size": "512", "dict-divisor": "50"},
]
WORDS = np.array(["lance", "row", "fragment", "é", "索引", "the", "of", "compaction", "a", "🙂"], dtype=object)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_field(rng, name, version, depth=0, more_structs=False):
    """more_structs adds, outside lists, packed structs in structs and fixed-size lists of structs."""
    kinds = ["fixed", "variable", "variable", "vector", "dictionary"]
    if depth < 3:
        kinds += ["list", "list", "struct"] + ["map"] * (version == "2.2")
    if depth == 0:
        kinds += ["packed"]
    if more_structs and depth < 3:
        kinds += ["struct"] * 2 + ["packed"] * (version != "2.0" and depth > 0) + ["structs"] * (version == "2.2")
    kind, metadata = pick(rng, kinds), None
    if kind in ("fixed", "variable"):
        data_type = pick(rng, FIXED if kind == "fixed" else VARIABLE)
        if rng.random() < 0.3 and data_type != pa.bool_():
            metadata = {f"lance-encoding:{key}": value for key, value in pick(rng, HINTS).items()}
    elif kind == "vector":
        data_type = pa.list_(pick(rng, [pa.float32(), pa.int8(), pa.float64()]), pick(rng, [1, 3, 70]))
    elif kind == "dictionary":
        data_type = pa.dictionary(pick(rng, [pa.int16(), pa.int32()]), pa.string())
    elif kind == "list":
        data_type = pick(rng, [pa.list_, pa.large_list])(random_field(rng, "item", version, depth + 1))
    elif kind == "map":
        data_type = pa.map_(pa.string(), random_field(rng, "value", version, depth + 1).type)
    elif kind == "struct":
        names = [f"f{i}" for i in range(rng.integers(1, 4))]
        data_type = pa.struct([random_field(rng, each, version, depth + 1, more_structs) for each in names])
    elif kind == "structs":
        data_type = pa.list_(pa.struct([("a", pick(rng, FIXED)), ("b", pa.struct([("c", pick(rng, VARIABLE))]))]), 2)
    else:
        children = [pa.int16(), pa.float64()] + [pa.string()] * (version == "2.2" and rng.random() < 0.5)
        data_type = pa.struct([(f"p{i}", child) for i, child in enumerate(children)])
        metadata = {"lance-encoding:packed": "true"}
    return pa.field(name, data_type, metadata=metadata)


def codes(rng, n):
    """Non-negative numbers that are constant, in runs, few, small or spread."""
    spread = pick(rng, [1, 4, 100, 2**31])
    numbers = rng.integers(0, spread, n)
    return np.sort(numbers) if rng.random() < 0.3 else numbers


def scalars(rng, data_type, n):
    numbers = codes(rng, n)
    if data_type in VARIABLE:
        longest = pick(rng, [2, 12, 90])
        pool = [" ".join(rng.choice(WORDS, rng.integers(0, longest))) + str(i) * (i > 0) for i in range(min(n, 300))]
        texts = pa.array(pool, pa.string()).take(numbers % max(1, len(pool)))
        return texts.cast(data_type)
    if pa.types.is_boolean(data_type):
        return pa.array(numbers % 2 == 1)
    if pa.types.is_decimal(data_type):
        return pa.array(numbers - 7).cast(data_type)
    if pa.types.is_floating(data_type):
        return pa.array(numbers / 8 - pick(rng, [0, 5])).cast(data_type, safe=False)
    width = data_type.bit_width // 8
    if pa.types.is_fixed_size_binary(data_type):
        raw = np.repeat(numbers.astype("uint8"), width)
    else:
        raw = (numbers - pick(rng, [0, 0, 3])).astype(f"int{8 * width}")
    return pa.Array.from_buffers(data_type, n, [None, pa.py_buffer(raw.tobytes())])


def random_array(rng, field, n, version, nullable=True):
    data_type = field.type
    share = pick(rng, [0, 0, 0, 0.02, 0.5, 0.98]) if nullable else 0
    mask = rng.random(n) < share
    if pa.types.is_struct(data_type):
        packed = bool(field.metadata)
        children = [random_array(rng, child, n, version, not packed) for child in data_type]
        nulls = None if version == "2.0" else pa.array(mask)
        return pa.StructArray.from_arrays(children, fields=list(data_type), mask=nulls)
    if pa.types.is_fixed_size_list(data_type):
        items = random_array(rng, data_type.value_field, n * data_type.list_size, version, rng.random() < 0.3)
        return pa.FixedSizeListArray.from_arrays(items, type=data_type, mask=pa.array(mask))
    if pa.types.is_nested(data_type):
        lengths = np.where(mask, 0, rng.integers(pick(rng, [0, 0, 1]), pick(rng, [2, 4, 6]), n))
        offsets, total = pa.array(np.concatenate([[0], np.cumsum(lengths)]), pa.int32()), int(lengths.sum())
        if pa.types.is_map(data_type):
            keys, items = scalars(rng, pa.string(), total), random_array(rng, data_type.item_field, total, version)
            return pa.MapArray.from_arrays(offsets, keys, items, type=data_type, mask=pa.array(mask))
        maker = pa.ListArray if pa.types.is_list(data_type) else pa.LargeListArray
        items = random_array(rng, data_type.value_field, total, version)
        return maker.from_arrays(offsets, items, type=data_type, mask=pa.array(mask))
    if pa.types.is_dictionary(data_type):
        mask[:1] = False
        keys = pa.array(codes(rng, n) % len(WORDS), data_type.index_type, mask=mask)
        return pa.DictionaryArray.from_arrays(keys, pa.array(rng.permutation(WORDS), pa.string()))
    return scalars(rng, data_type, n).take(pa.array(np.arange(n), mask=mask))


def random_table(rng, fields, start, n, version):
    columns = [random_array(rng, field, n, version) for field in fields]
    return pa.table([np.arange(start, start + n), *columns], schema=pa.schema([("id", pa.int64()), *fields]))
