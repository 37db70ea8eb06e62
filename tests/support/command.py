"""Runs the command in this process."""

import contextlib
import io

from avrocore.cli.main import main


def command(*words):
    """What the command printed, and its complaint or None."""
    output, errors = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        try:
            main(["avrocore", *map(str, words)])
        except SystemExit:
            return output.buffer.getvalue(), errors.getvalue()
    return output.buffer.getvalue(), None
