"""Maintains a table, and collects every sign that lancecompact met something that it does not know."""

import warnings

import lance

import lancecompact

from .fields import unknown_in_table


def complaints(uri):
    found, want = sorted(unknown_in_table(uri)), lance.dataset(uri).to_table().sort_by("id")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # The first run finds the indexes as stock left them.
        reports = [lancecompact.dataset(uri).maintain(skip_indices=skip, verify=True) for skip in (True, False)]
    # A compaction also warns of an index that only lacks the newest rows.
    found += [str(each.message) for each in caught if "since it covers only some" not in str(each.message)]
    assert found or reports[0]["steps"][0]["status"] != "nothing_to_do"
    assert lancecompact.dataset(uri).verify(deep=True)["faults"] == []
    got = lance.dataset(uri).to_table().sort_by("id")
    # A blob's descriptor says where it is.
    assert all(got[name] == want[name] for name in want.column_names if name != "blob")
    return found
