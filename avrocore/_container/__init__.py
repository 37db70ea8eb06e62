"""Object container files: header, blocks, codecs, splits and recovery."""
