"""Peak memory and time of the command on large made-up files: `python -m benchmarks.memory`.

Each figure is that of a whole child process. The exit status is 1 when a limit is missed.
"""

import argparse
import json
import multiprocessing
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

SINKS = {"csv": "sink_csv", "jsonl": "sink_ndjson", "parquet": "sink_parquet"}
CLASSES = [f"class_{code}" for code in range(10)]
BLOCK_ROWS = 500_000
MOST_GROWTH, MOST_AUC_ERROR = 12, 1e-4


@dataclass(frozen=True)
class Case:
    command: str
    has_scores: bool
    # Where there are two sizes, the second is ten times the first.
    sizes: tuple[int, ...]
    most_mebibytes: int


CASES = {
    "labels": Case("report", False, (5_000_000, 50_000_000), 600),
    "scores": Case("report", True, (2_000_000, 20_000_000), 1024),
    "compare": Case("compare", False, (5_000_000, 50_000_000), 600),
    "compare-scores": Case("compare", True, (5_000_000,), 1024),
    "compare-held": Case("compare", True, (1_600_000,), 900),
    "apply": Case("apply", True, (10_000_000,), 600),
    "monitor": Case("monitor", True, (20_000_000,), 700),
}


def write(path, rows, has_scores, model, is_log=False):
    """Every model has the same ids and truth. No score repeats but by chance."""
    import numpy as np
    import polars as pl
    from polars.io.plugins import register_io_source

    def block(start):
        size, names = min(BLOCK_ROWS, rows - start), pl.Series(CLASSES)
        truth = np.random.default_rng(start).integers(0, len(CLASSES), size)
        rng = np.random.default_rng([start, model + 1])
        columns = {"id": np.arange(start, start + size), "y_true": names[truth]}
        if is_log:
            # Fifty weeks from a Monday, and no labels.
            seconds = columns["id"] * (50 * 7 * 86_400) // rows
            columns = {
                "id": columns["id"],
                "at": np.datetime64("2026-01-05", "ms") + 1000 * seconds,
            }
        if not has_scores:
            pred = np.where(rng.random(size) < 0.8, truth, rng.permutation(truth))
            return pl.DataFrame(columns | {"y_pred": names[pred]})
        odds = np.exp(rng.standard_normal((len(CLASSES), size), np.float32))
        odds[truth, np.arange(size)] *= 8
        shares = zip(CLASSES, odds / odds.sum(axis=0), strict=True)
        return pl.DataFrame(columns | {f"p_{name}": column for name, column in shares})

    blocks = register_io_source(
        lambda *_: map(block, range(0, rows, BLOCK_ROWS)), schema=block(0).schema
    )
    getattr(blocks, SINKS[path.suffix[1:]])(path)


def run(arguments):
    """What the command prints, its peak resident memory in MiB, and its times."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "classwise", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    seconds, unit = time.perf_counter() - start, 1 if sys.platform == "darwin" else 1024
    peak, busy = usage.ru_maxrss * unit / 2**20, usage.ru_utime + usage.ru_stime
    return output, peak, seconds, busy


def measure(case, kind, rows):
    with TemporaryDirectory() as folder:
        paths = [
            Path(folder, f"{model}.{kind}") for model in range(1 + (case.command == "compare"))
        ]
        # A child's peak starts from its parent's, so this process must stay small.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as writer:
            if case.command == "monitor":
                return monitored(paths[0], rows, writer)
            for model, path in enumerate(paths):
                writer.submit(write, path, rows, case.has_scores, model).result()
            if case.command == "apply":
                return applied(paths[0], writer)
        output, *costs = run([case.command, *paths, "--format", "json"])
        return json.loads(output), *costs


def applied(path, helper):
    """With a rule that calibrates, which writes the most. The document counts the rows written."""
    rule, output = path.with_name("rule.json"), path.with_stem("answers")
    parts = {"classes": CLASSES, "weights": [1] * len(CLASSES), "temperature": 1.5}
    rule.write_text(json.dumps({"kind": "rule", "format": 2, **parts}), encoding="utf-8")
    _, *costs = run(["apply", path, "--rule", rule, "--output", output])
    return {"rows": helper.submit(count_rows, output).result()}, *costs


def monitored(path, rows, helper):
    baseline = path.with_stem("baseline")
    helper.submit(write, path, rows, True, 0, True).result()
    helper.submit(write, baseline, 5000, True, 1).result()
    options = ["--baseline", baseline, "--time", "at", "--every", "week", "--format", "json"]
    output, *costs = run(["monitor", path, *options])
    return {"rows": sum(each["rows"] for each in json.loads(output)["periods"])}, *costs


def count_rows(path):
    import polars as pl

    scan = getattr(pl, SINKS[path.suffix[1:]].replace("sink", "scan"))
    return scan(path).select(pl.len()).collect().item()


def auc_bound(document):
    """The largest error that the note of any AUC admits to."""
    entries = [document.get("overall", {}), *document.get("per_class", {}).values()]
    notes = [each[name]["note"] or "" for each in entries for name in each if name.endswith("auc")]
    return max(map(float, re.findall(r"within (\S+)", " ".join(notes))), default=0)


def lines(name, kind, scale):
    """A line of the table for each size, with the limits that it misses."""
    case, earlier = CASES[name], None
    for rows in (round(size * scale) for size in case.sizes):
        document, peak, seconds, busy = measure(case, kind, rows)
        bound, growth = auc_bound(document), seconds / (earlier or seconds)
        limits = {
            "rows": document.get("comparisons", [document])[0]["rows"] == rows,
            "memory": peak <= case.most_mebibytes,
            "growth": growth <= MOST_GROWTH,
            "AUC bound": bound < MOST_AUC_ERROR,
        }
        remarks = [f"{growth:.1f} x the time"] * bool(earlier) + [f"AUC within {bound:g}"] * (
            bound > 0
        )
        remark = "; ".join(remarks)
        cells = [name, kind, f"{rows:,}", f"{peak:,.0f}", f"{seconds:.1f}", f"{busy:.1f}", remark]
        yield cells, [limit for limit, holds in limits.items() if not holds]
        earlier = seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a factor on the numbers of rows")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--formats", nargs="+", choices=SINKS, default=SINKS)
    asked = parser.parse_args()
    print("| Case | Format | Rows | Peak MiB | Seconds | CPU seconds | |")
    print("|---|---|--:|--:|--:|--:|---|")
    misses = []
    for name in asked.cases:
        for kind in asked.formats:
            for cells, missed in lines(name, kind, asked.scale):
                print("|", " | ".join(cells), "|", flush=True)
                misses += [f"Missed: {limit} ({', '.join(cells[:3])} rows)" for limit in missed]
    sys.exit("\n".join(misses) or None)


if __name__ == "__main__":
    main()
