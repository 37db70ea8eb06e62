# Only other Cython modules use this one: see state.pxd.
