# Only other Cython modules use this one: see skip.pxd.
