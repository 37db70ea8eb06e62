# Only other Cython modules use this one: see decimals.pxd.
