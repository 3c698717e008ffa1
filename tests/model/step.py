"""What all steps share. A step is a value whose repr is the Python that makes it."""

from dataclasses import MISSING, dataclass, fields


class Step:
    # Who acts, and on a handle from how many steps ago. Some steps have these as fields.
    by = "stock"
    lag = 0
    # Whether it may give rows new stable ids or row versions.
    writes = False

    def __init_subclass__(cls):
        dataclass(cls, frozen=True, repr=False)

    def __repr__(self):
        given = [(each, getattr(self, each.name)) for each in fields(self)]
        shown = [f"{each.name}={value!r}" for each, value in given if value != default_of(each)]
        return f"{type(self).__name__}({', '.join(shown)})"

    def apply(self, world):
        """Acts on world.table, and changes the model only once that has succeeded."""
        raise NotImplementedError

    def may_conflict(self):
        return self.lag > 0


def default_of(field):
    return field.default if field.default_factory is MISSING else field.default_factory()


@dataclass(frozen=True)
class Ids:
    """Selects rows as a range does."""

    start: int
    stop: int
    step: int = 1

    def __repr__(self):
        return f"Ids({self.start}, {self.stop}, {self.step})"

    def sql(self):
        return f"id >= {self.start} AND id < {self.stop} AND id % {self.step} = {self.start % self.step}"

    def among(self, rows):
        return [key for key in range(self.start, self.stop, self.step) if key in rows]
