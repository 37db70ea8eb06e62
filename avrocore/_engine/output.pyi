# Only other Cython modules use this one: see output.pxd.
