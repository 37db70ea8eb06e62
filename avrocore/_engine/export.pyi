# Only other Cython modules use this one: see export.pxd.
