"""maintain_database on a real cluster."""

import pytest

import lancecompact
from support import fragment_count, write_table


def test_a_database_with_a_bad_table_and_a_child(lr, lake):
    lake.create_namespace("my_db", "child")
    for names in (["bad"], ["kept"], ["child", "t"]):
        lake.write("my_db", *names)
    lake.damage("my_db", "bad")
    lake.read("my_db", "kept").update_config({"lance.auto_cleanup.older_than": "365days"})
    with pytest.warns(UserWarning, match="kept keeps versions"), pytest.raises(lr.DatabaseError) as caught:
        lr.maintain_database(database=["my_db"], older_than=0, num_workers=2, **lake.arguments)
    bad, child, kept = caught.value.outcomes
    assert isinstance(bad["error"], lancecompact.CorruptError) and bad["report"]["steps"][0]["status"] == "failed"
    assert (child["table_id"], child["error"], kept["error"]) == (["my_db", "child", "t"], None, None)
    assert lake.fragments("my_db", "kept") == lake.fragments("my_db", "child", "t") == 1
    assert [len(lake.read(*each["table_id"]).versions()) for each in (child, kept)] == [1, 4]


def test_a_folder_under_one_deadline(lr, tmp_path):
    for name in "ab":
        write_table(tmp_path / f"{name}.lance")
    with pytest.warns(lancecompact.MaintenanceWarning, match="before the turn of 2"):
        lr.maintain_database(tmp_path, max_duration=0)
    (done,) = lr.maintain_database(tmp_path, exclude="a", max_duration="1h")["tables"]
    assert done["report"]["version"] == 3
    assert [fragment_count(tmp_path / f"{name}.lance") for name in "ab"] == [8, 1]
