"""What an application does to a table's rows, columns and config, always through stock Lance."""

import lance

from .columns import COLUMNS, LANCE_15, new_field
from .step import Ids, Step
from .world import Contents, Table, draw_rows, require

FIRST_ROWS = 320


def without(mapping, key):
    return {each: value for each, value in mapping.items() if each != key}


class Write(Step):
    writes = True

    def open(self, table):
        """A writer lags only behind maintenance, so that the model need not know how Lance orders two writes."""
        handle, now = table.open("stock", self.lag), table.contents
        require(handle.contents.rows is now.rows and handle.contents.fields is now.fields)
        return handle.dataset


class Create(Write):
    columns: list
    format: str = "2.2"
    stable_ids: bool = False

    def apply(self, world):
        world.format, world.stable_ids = self.format, self.stable_ids
        fields = {column: new_field(column) for column in ["id", *self.columns]}
        contents = Contents(fields, draw_rows(world.new_ids(FIRST_ROWS), fields, "first"))
        world.enter(Table(str(world.folder / "table"), contents))
        options = {"data_storage_version": self.format, "enable_stable_row_ids": self.stable_ids}
        lance.write_dataset(contents.to_arrow(contents.rows, fields), world.table.uri, max_rows_per_file=80, **options)


class Append(Write):
    count: int
    per_file: int = 1000
    omit: str | None = None
    lag: int = 0

    def apply(self, world):
        table, ds = world.table, self.open(world.table)
        columns = [each for each in table.contents.fields if each != self.omit or not COLUMNS[each].has_nulls]
        rows = draw_rows(world.new_ids(self.count), columns, world.next_id)
        ds.insert(table.contents.to_arrow(rows, columns), max_rows_per_file=self.per_file)
        table.merge_rows(rows)


class Overwrite(Write):
    def apply(self, world):
        table = world.table
        rows = draw_rows(world.new_ids(200), table.contents.fields, world.next_id)
        data = table.contents.to_arrow(rows, table.contents.fields)
        lance.write_dataset(data, table.uri, mode="overwrite", max_rows_per_file=70)
        table.change(rows=rows, indexes={})


class Delete(Write):
    ids: Ids
    lag: int = 0

    def apply(self, world):
        table = world.table
        self.open(table).delete(self.ids.sql())
        gone = set(self.ids.among(table.contents.rows))
        table.change(rows={key: row for key, row in table.contents.rows.items() if key not in gone})


class Update(Write):
    column: str
    ids: Ids
    lag: int = 0

    def apply(self, world):
        table, value = world.table, COLUMNS[self.column].constant
        require(value is not None)
        self.open(table).update({table.contents.name(self.column): repr(value)}, self.ids.sql())
        table.merge_rows({key: {self.column: value} for key in self.ids.among(table.contents.rows)})
        if world.stable_ids:
            world.rewritten.add(self.column)


class Upsert(Write):
    ids: Ids
    new: int = 0
    lag: int = 0

    def apply(self, world):
        table, columns = world.table, world.table.contents.fields
        rows = draw_rows([*self.ids.among(table.contents.rows), *world.new_ids(self.new)], columns, self.ids)
        require(rows)
        merge = self.open(table).merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        merge.execute(table.contents.to_arrow(rows, columns))
        table.merge_rows(rows)
        if world.stable_ids:
            world.rewritten.update(columns)


class MergeColumn(Write):
    """With rewrite_columns, the rows stay where they are and their fragments get a new file."""

    column: str
    ids: Ids
    mode: str = "rewrite_columns"
    lag: int = 0

    def apply(self, world):
        table = world.table
        rows = draw_rows(self.ids.among(table.contents.rows), [self.column], self.ids)
        # Stock Lance rewrites columns only if the table has others.
        require(rows and self.column in table.contents.fields and len(table.contents.fields) > 2)
        merge = self.open(table).merge_insert("id").when_matched_update_all().write_mode(self.mode)
        merge.execute(table.contents.to_arrow(rows, ["id", self.column]))
        table.merge_rows(rows)
        world.rewritten.add(self.column)


class ReplaceColumn(Write):
    """A backfill job's way to give one fragment new values."""

    column: str
    position: int = 0

    def apply(self, world):
        table, ds = world.table, world.table.latest()
        fragments = ds.get_fragments()
        require(fragments and self.column in table.contents.fields)
        fragment = fragments[self.position % len(fragments)]
        rows = draw_rows(fragment.to_table(["id"])["id"].to_pylist(), [self.column], ds.version)
        updated, modified = fragment.update_columns(table.contents.to_arrow(rows, ["id", self.column]), "id")
        operation = lance.LanceOperation.Update(updated_fragments=[updated], fields_modified=modified)
        lance.LanceDataset.commit(table.uri, operation, read_version=ds.version)
        table.merge_rows(rows)
        world.rewritten.add(self.column)


class AddColumn(Write):
    column: str
    filled: bool = True
    lag: int = 0

    def apply(self, world):
        table, added = world.table, new_field(self.column)
        require(self.column not in table.contents.fields and table.contents.rows)
        ds, rows = self.open(table), {}
        if self.filled or not COLUMNS[self.column].has_nulls:
            rows = draw_rows(ds.to_table(["id"])["id"].to_pylist(), [self.column], "added")
            ds.add_columns(Contents({self.column: added}).to_arrow(rows, [self.column]).to_reader())
        else:
            ds.add_columns(added)
        table.change(fields=table.contents.fields | {self.column: added})
        table.merge_rows(rows)


class DropColumn(Write):
    column: str
    lag: int = 0

    def apply(self, world):
        table, was = world.table, world.table.contents
        self.open(table).drop_columns([was.name(self.column)])
        rows = {key: without(row, self.column) for key, row in was.rows.items()}
        table.contents = Contents(without(was.fields, self.column), rows, without(was.indexes, self.column))


class Rename(Write):
    column: str
    lag: int = 0

    def apply(self, world):
        table, was, name = world.table, world.table.contents, world.new_name(self.column)
        self.open(table).alter_columns({"path": was.name(self.column), "name": name})
        table.change(fields=was.fields | {self.column: was.fields[self.column].with_name(name)})


class Widen(Write):
    column: str
    lag: int = 0

    def apply(self, world):
        table, was, wider = world.table, world.table.contents, COLUMNS[self.column].wider
        # Stock Lance casts no indexed column.
        require(wider and self.column not in was.indexes)
        self.open(table).alter_columns({"path": was.name(self.column), "data_type": wider})
        table.change(fields=was.fields | {self.column: was.fields[self.column].with_type(wider)})


class Configure(Step):
    config: dict

    def apply(self, world):
        world.table.latest().update_config(self.config)


class InlineDeletions(Step):
    def apply(self, world):
        ds = world.table.latest()
        require(LANCE_15 and "lance.deletions.inline_max_bytes" in ds.config())
        ds.optimize.inline_deletions()
