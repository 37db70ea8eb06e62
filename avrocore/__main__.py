"""The `avrocore` command, under the names that fastavro gives its own."""

from avrocore._json.printed import CleanJSONEncoder
from avrocore.cli.main import main

__all__ = ["CleanJSONEncoder", "main"]

if __name__ == "__main__":
    main()
