# Only other Cython modules use this one: see guard.pxd.
