"""A file ten times as large, in a process of its own: its time and its peak memory."""

import itertools
import subprocess
import sys

import pytest
from workloads import WORKLOADS

import avrocore

ROWS = 1_000_000
SCRIPT = """
import itertools, sys, time
import avrocore
from workloads import WORKLOADS
path, rows, orders = sys.argv[1], int(sys.argv[2]), WORKLOADS["orders"]
records = itertools.islice(itertools.cycle(orders.records(0.05)), rows)
{prepare}
start = time.perf_counter()
{run}
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(seconds, peak.split()[1])
"""
JOBS = {
    "writer": ("", "avrocore.writer(path + '.copy', orders.schema, records, codec='snappy')"),
    "reader": ("", "assert sum(1 for _ in avrocore.reader(path)) == rows"),
    "read_batches": (
        "from avrocore.arrow import read_batches",
        "assert sum(map(len, read_batches(path))) == rows",
    ),
    "write_dataset": (
        "import shutil; from avrocore import arrow; shutil.rmtree(path + '.tree', True)",
        "arrow.write_dataset(arrow.read_batches(path), path + '.tree', ['currency'], 500_000)",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("job", JOBS)
def test_ten_times_the_file(measure, tmp_path, request, job):
    orders, costs = WORKLOADS["orders"], []
    script = SCRIPT.format(prepare=JOBS[job][0], run=JOBS[job][1])

    def run(path, rows):
        command = [sys.executable, "-c", script, str(path), str(rows)]
        output = subprocess.check_output(command, cwd=request.path.parent)
        return [float(figure) for figure in output.split()]

    for rows in (ROWS, 10 * ROWS):
        path = tmp_path / f"{rows}.avro"
        records = itertools.islice(itertools.cycle(orders.records(0.05)), rows)
        avrocore.writer(path, orders.schema, records, codec="snappy")
        costs.append(min(run(path, rows) for _ in range(3)))
    (short, small), (long, large) = costs
    facts = {
        "time": f"{long / short:.1f}×",
        "peak memory": f"{large / small:.2f}× ({small / 1024:.0f} and {large / 1024:.0f} MiB)",
    }
    measure("streaming", job, "", "avrocore", None, lambda: run(path, rows), 1, facts=facts)
