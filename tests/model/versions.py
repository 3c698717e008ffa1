"""Steps that name, fork and go back to versions."""

from .step import Step
from .world import Table, require


class Tag(Step):
    def apply(self, world):
        ds = world.table.latest()
        ds.tags.create(world.new_name("tag"), ds.version)
        world.table.tagged.add(ds.version)


class Restore(Step):
    back: int = 1
    writes = True

    def apply(self, world):
        table = world.table
        version = sorted(table.versions)[-1 - self.back :][0]
        table.latest().checkout_version(version).restore()
        table.contents = table.versions[version]


class Branch(Step):
    prefix: str = "branch"

    def apply(self, world):
        table, ds = world.table, world.table.latest()
        table.pinned.add(ds.version)
        uri = ds.create_branch(world.new_name(self.prefix)).uri
        world.enter(Table(uri, table.contents, table, lineage=table.lineage))


class Clone(Step):
    def apply(self, world):
        # Only a tag keeps a cleanup of the source from the files that the clone uses.
        Tag().apply(world)
        table, ds = world.table, world.table.latest()
        uri = ds.shallow_clone(world.folder / world.new_name("clone"), ds.version).uri
        world.enter(Table(uri, table.contents, table, lineage=table.lineage))


class Switch(Step):
    """Goes on with another table, branch or clone."""

    position: int = 0

    def apply(self, world):
        chosen = world.tables[self.position % len(world.tables)]
        require(chosen is not world.table)
        world.table = chosen
