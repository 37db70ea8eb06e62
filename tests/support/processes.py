"""Runs code or a command line in a process of its own."""

import subprocess
import sys
import textwrap
from pathlib import Path

PREAMBLE = f"""
import contextlib, io, os, signal, sys, threading, time
sys.path.append({str(Path(__file__).parents[1])!r})
import avrocore
"""


def alone(code):
    """What the code prints. It must end well."""
    command = [sys.executable, "-c", PREAMBLE + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def shell(line):
    """Runs a line of bash in which `avrocore` is the command. It must not end in a traceback."""
    script = f'set -o pipefail; avrocore() {{ "$0" -m avrocore "$@"; }}; {line}'
    command = ["bash", "-c", script, sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr, done.stderr
    return done
