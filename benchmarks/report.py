"""Turns pytest-benchmark's JSON into the tables and the chart of docs/benchmarks.md."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib.pyplot as plt
from workloads import WORKLOADS

DOCS = Path(__file__).parents[1] / "docs"
# For each job and library, the speed-up on each column.
Ratios = dict[tuple[str, str], dict[str, float]]


def ratios_of(cells: list[dict[str, Any]]) -> Ratios:
    best = {(cell["job"], cell["column"], cell["library"]): cell["seconds"] for cell in cells}
    ratios: Ratios = defaultdict(dict)
    for cell in cells:
        if cell["library"] != cell["baseline"]:
            baseline = best[cell["job"], cell["column"], cell["baseline"]]
            ratios[cell["job"], cell["library"]][cell["column"]] = baseline / cell["seconds"]
    jobs = list(dict.fromkeys(job for job, _ in ratios))
    return dict(sorted(ratios.items(), key=lambda row: jobs.index(row[0][0])))


def markdown(rows: list[list[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 2 else f"{ratio:.1f}×"


def table(cells: list[dict[str, Any]]) -> str:
    if cells[0]["baseline"] is None:
        facts = [[cell["job"], *cell["facts"].values()] for cell in cells]
        return markdown([["", *cells[0]["facts"]], *facts])
    sizes = {cell["library"]: cell["size"] for cell in cells if "size" in cell}
    columns = list(
        dict.fromkeys(cell["column"] for cell in cells if cell["library"] == cell["baseline"])
    )
    rows = [["Job", "Library", *columns, "Mean"]]
    for (job, library), row in ratios_of(cells).items():
        mean = f"**{times(geometric_mean(row.values()))}**"
        figures = [times(row[column]) if column in row else "fails" for column in columns]
        rows.append([job, library, *figures, mean if len(row) == len(columns) else ""])
    if len(columns) < len(WORKLOADS):  # A mean over unlike jobs would say nothing.
        rows = [row[:-1] for row in rows]
    if sizes:
        rows = [[*row, sizes.get(row[1], "Size")] for row in rows]
    return markdown(rows)


def draw(ratios: Ratios) -> None:
    jobs = list(dict.fromkeys(job for job, _ in ratios))
    figure, axes = plt.subplots(figsize=(8, 6.5), layout="constrained")
    for library, shift, colour in (("avrocore", -0.2, "#1f6feb"), ("cavro", 0.2, "#9aa4b2")):
        means = {
            jobs.index(job) + shift: geometric_mean(row.values())
            for (job, name), row in ratios.items()
            if name == library
        }
        bars = axes.barh(list(means), list(means.values()), 0.4, label=library, color=colour)
        axes.bar_label(bars, fmt="%.1f×", padding=3)
    axes.axvline(1, color="black", linewidth=1, label="fastavro")
    axes.set_yticks(range(len(jobs)), jobs)
    axes.invert_yaxis()
    axes.set_xlabel("Times as fast as fastavro (geometric mean of five workloads)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    plt.rcParams.update({"svg.hashsalt": "avrocore", "svg.fonttype": "none"})
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


def main(results: str) -> None:
    tables = defaultdict(list)
    for run in json.loads(Path(results).read_text())["benchmarks"]:
        tables[run["extra_info"]["table"]].append(
            run["extra_info"] | {"seconds": run["stats"]["min"]}
        )
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    for name, cells in tables.items():
        print(f"\n{name}\n\n{table(cells)}")
        section = f"<!-- {name} -->\n\n{table(cells)}\n\n<!-- end -->"
        page = re.sub(f"<!-- {name} -->.*?<!-- end -->", section, page, flags=re.DOTALL)
    (DOCS / "benchmarks.md").write_text(page, encoding="utf-8")
    if "rows" in tables:
        draw(ratios_of(tables["rows"]))


if __name__ == "__main__":
    main(sys.argv[1])
