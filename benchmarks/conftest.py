"""Fixtures that label each measurement for report.py."""

import gc
from functools import cache

import pytest
from workloads import WORKLOADS

ROUNDS = 7


@cache
def records_of(name):
    return WORKLOADS[name].records(0.5)


@pytest.fixture(params=WORKLOADS)
def workload(request):
    """The name, the workload and its records."""
    return request.param, WORKLOADS[request.param], records_of(request.param)


@pytest.fixture
def measure(benchmark):
    """Times `run` as one cell of a table. Cells are compared with that of the `baseline`."""

    def measure(table, job, column, library, baseline, run, rounds=ROUNDS, **facts):
        benchmark.group = f"{table}: {job}, {column}"
        benchmark.extra_info.update(
            table=table, job=job, column=column, library=library, baseline=baseline, **facts
        )
        gc.collect()
        gc.freeze()  # The collector stays on, as it is for users, but leaves the inputs alone.
        try:
            benchmark.pedantic(run, rounds=rounds)
        finally:
            gc.unfreeze()

    return measure
