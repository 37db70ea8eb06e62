# Only other Cython modules use this one: see temporal.pxd.
