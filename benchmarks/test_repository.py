"""Linting and checking a repository of schemas, at one and at ten times its size."""

import json
import subprocess
import sys

import pytest
from support.kit import field, record

# A process of its own, so that no cache is warm. Its start does not count.
TIMED = """
import sys, time
from avrocore.cli import compat, main
start = time.perf_counter()
main.main(sys.argv)
print(time.perf_counter() - start)
"""


def repository(folder, count):
    """A tenth of the types are shared. Every one of those has changed since the commit."""
    shared = count // 10

    def save(number, **more):
        if number < shared:
            fields = {f"f{n}": field(["null", "string"], default=None) for n in range(8)}
        else:
            fields = {"id": "long", "a": f"T{number % shared}", "b": f"T{(number + 1) % shared}"}
        (path := folder / f"team{number // 20}" / f"{number}.avsc").parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(record(f"of{count}.T{number}", **fields, **more)))

    folder.mkdir()
    for number in range(count):
        save(number)
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)
    for number in range(shared):
        save(number, added=field("int", default=0))
    return folder


@pytest.mark.parametrize("words", [["lint"], ["compat", "--against", "HEAD"]], ids=lambda w: w[0])
def test_ten_times_the_schemas(measure, tmp_path, words):
    def seconds(folder):
        command = [sys.executable, "-c", TIMED, *words, str(folder)]
        return float(subprocess.check_output(command).split()[-1])

    folders = [repository(tmp_path / str(count), count) for count in (200, 2000)]
    short, long = (min(seconds(folder) for _ in range(3)) for folder in folders)
    facts = {"time": f"{long / short:.1f}× ({short:.2f} and {long:.2f} s)"}
    measure(
        "repository",
        f"`{words[0]}`",
        "",
        "avrocore",
        None,
        lambda: seconds(folders[0]),
        1,
        facts=facts,
    )
