"""The optimization of indexes in steps, as in `lance.optimize`: plan, execute the tasks and then the merges, commit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from json import dumps, loads
from typing import TYPE_CHECKING, Any, ClassVar

from . import _dataset, _indexing, _native, _reports
from ._dataset import Dataset, OpenDataset
from ._errors import InvalidError

if TYPE_CHECKING:
    from typing_extensions import Self


class _Value:
    """Immutable and picklable."""

    _keys: ClassVar[frozenset[str]]

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    @classmethod
    def from_json(cls, json: str) -> Self:
        fields = loads(json)
        if not isinstance(fields, dict) or not cls._keys <= fields.keys():
            raise InvalidError(f"the JSON is not a lancecompact {cls.__name__}")
        return cls(fields)

    def json(self) -> str:
        return dumps(self._fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._fields == other._fields

    def __hash__(self) -> int:
        return hash(dumps(self._fields, sort_keys=True))


class _OfGroup(_Value):
    @property
    def index_name(self) -> str:
        return str(self._fields["index_name"])

    @property
    def group(self) -> int:
        """Ties a merge to its tasks."""
        return int(self._fields["group"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}(index_name={self.index_name!r}, group={self.group})"


class IndexSegmentResult(_OfGroup):
    """The uncommitted segment of a task or a merge."""

    _keys = frozenset({"index_name", "group", "segment"})


Results = Iterable[IndexSegmentResult | None]


def _texts(results: Results) -> Any:
    present = [each for each in results if each is not None]
    if not all(isinstance(each, IndexSegmentResult) for each in present):
        raise TypeError("results must hold lancecompact's IndexSegmentResult, or None")
    return _native.c_strings(each.json() for each in present)


class _Step(_OfGroup):
    _keys = frozenset({"index_name", "group", "fragment_ids", "text"})

    def _execute(self, dataset: OpenDataset, results: Results, keywords: Mapping[str, Any]) -> IndexSegmentResult:
        table, text = ours(dataset), _native.c_string(self._fields["text"])
        done = _indexing.work("optimize_execute", table._handle, text, _texts(results), keywords=keywords)
        return IndexSegmentResult(done)


class OptimizeIndexTask(_Step):
    """New rows to index."""

    @property
    def fragments(self) -> list[int]:
        return list(self._fields["fragment_ids"])

    def execute(self, dataset: OpenDataset, **keywords: Any) -> IndexSegmentResult:
        """Commits nothing. dataset may be at any version. keywords are num_threads and memory_limit."""
        return self._execute(dataset, (), keywords)


class OptimizeIndexMerge(_Step):
    """Makes one segment of a group's results, and of the older segments that it replaces."""

    def execute(self, dataset: OpenDataset, task_results: Results, **keywords: Any) -> IndexSegmentResult:
        """Ignores the results of other groups, and reads any rows that those of its own lack."""
        return self._execute(dataset, task_results, keywords)


class OptimizeIndicesPlan(_Value):
    """The tasks run first, and then the merges, each in any order and on any machine."""

    _keys = frozenset({"tasks", "merges"})

    @property
    def tasks(self) -> list[OptimizeIndexTask]:
        return [OptimizeIndexTask(each) for each in self._fields["tasks"]]

    @property
    def merges(self) -> list[OptimizeIndexMerge]:
        return [OptimizeIndexMerge(each) for each in self._fields["merges"]]

    def __repr__(self) -> str:
        return f"OptimizeIndicesPlan(tasks=<{len(self.tasks)} tasks>, merges=<{len(self.merges)} merges>)"


class OptimizeIndices:
    """Each call takes one of our datasets or one of pylance's, and the keywords of optimize_indices as options."""

    @staticmethod
    def plan(dataset: OpenDataset, options: Mapping[str, Any] | None = None) -> OptimizeIndicesPlan:
        """Trains any new model, and writes nothing. max_rows_per_task divides the new rows."""
        table, encoded = ours(dataset), _indexing.optimize_options(options or {})
        return OptimizeIndicesPlan(_indexing.work("optimize_plan", table._handle, encoded, keywords=options or {}))

    @staticmethod
    def commit(dataset: OpenDataset, results: Results, options: Mapping[str, Any] | None = None) -> None:
        """Publishes the results of any of the merges in one version, and advances the dataset."""
        table, texts = ours(dataset), _texts(results)
        _indexing.work("optimize_commit", table._handle, texts, keywords=options or {}, details=_reports.details)
        if table is not dataset and hasattr(dataset, "checkout_latest"):
            dataset.checkout_latest()


def ours(dataset: OpenDataset) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else _dataset.dataset(dataset)
