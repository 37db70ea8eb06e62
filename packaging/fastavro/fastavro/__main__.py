"""`python -m fastavro`."""

from avrocore.__main__ import CleanJSONEncoder, main

__all__ = ["CleanJSONEncoder", "main"]

if __name__ == "__main__":
    main()
