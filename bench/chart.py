"""Draws the README's chart, from the figures in the manual: python bench/chart.py > docs/benchmark.svg"""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/reference/performance.md"
# A label, and what the row with its ratio starts with.
BARS = {
    "Compact 2,000 small appends": "`trickle` |",
    "Compact 750 MiB of embeddings": "`embeddings` |",
    "Compact 5 million rows of scalars": "`scalars` |",
    "Compact under three indexes": "`indexed` |",
    "Maintain 500 LanceDB tables": "Local |",
    "Build a BTREE": "`btree` |",
    "Build a BITMAP": "`bitmap` |",
    "Build a full-text index": "`fts` |",
    "Build IVF_PQ": "`ivf_pq` |",
}
LEFT, WIDTH, ROW = 240, 340, 24


def main() -> None:
    text = PAGE.read_text()
    ratios = {
        name: float(re.findall(rf"(?m)^\| {re.escape(row)}.*? ([\d.]+)x ", text)[0]) for name, row in BARS.items()
    }
    height, unit = ROW * (len(BARS) + 2), WIDTH / max(ratios.values())
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" style="font: 13px sans-serif">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(f'<text x="{LEFT}" y="20" font-weight="bold">Times faster than stock Lance</text>')
    for at, (name, ratio) in enumerate(ratios.items()):
        top, width = ROW * at + 34, round(ratio * unit)
        print(f'<text x="{LEFT - 8}" y="{top + 13}" text-anchor="end">{name}</text>')
        print(f'<rect x="{LEFT}" y="{top}" width="{width}" height="17" fill="#1d5fc2"/>')
        print(f'<text x="{LEFT + width + 6}" y="{top + 13}">{ratio}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
