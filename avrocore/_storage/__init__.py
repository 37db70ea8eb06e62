"""Paths, URLs and streams, and replacing a file atomically."""
