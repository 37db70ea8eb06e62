# Only other Cython modules use this one: see text.pxd.
