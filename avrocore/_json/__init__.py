"""Avro's JSON encoding, and the command's plain JSON. Both pass through the binary encoding."""
