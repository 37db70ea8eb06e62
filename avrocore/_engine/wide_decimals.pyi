# Only other Cython modules use this one: see wide_decimals.pxd.
