# Only other Cython modules use this one: see decode.pxd.
