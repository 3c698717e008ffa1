"""Writes a fragmented table with stock Lance, compacts it, and has stock Lance read it before and after."""

import subprocess
import sys
import tempfile
import timeit
from dataclasses import replace
from pathlib import Path

import lance

from tables import TABLES, delete_a_seventh


def show(uri: str) -> None:
    dataset = lance.dataset(uri)
    seconds = min(timeit.repeat(lambda: lance.dataset(uri).to_table(), number=1, repeat=3))
    fragments = len(dataset.get_fragments())
    print(f"  fragments: {fragments:,}   rows: {dataset.count_rows():,}   full scan: {seconds * 1000:.0f} ms")


def lancecompact(folder: str, *args: str) -> None:
    print("\n$ lancecompact", *args, flush=True)
    subprocess.run([Path(sys.executable).with_name("lancecompact"), *args], cwd=folder, check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        uri = f"{folder}/demo.lance"
        print(f"Stock Lance {lance.__version__} writes many small fragments, and deletes a seventh of the rows:")
        replace(TABLES["trickle"], fragments=1000, finish=delete_a_seventh).write(uri)
        show(uri)
        rows = lance.dataset(uri).to_table().sort_by("id")

        lancecompact(folder, "compact", "demo.lance", "--dry-run")
        lancecompact(folder, "compact", "demo.lance")

        print("\nStock Lance reads the result:")
        show(uri)
        if not lance.dataset(uri).to_table().sort_by("id").equals(rows):
            sys.exit("The rows differ!")
        print("  Every row is the same.")


if __name__ == "__main__":
    main()
