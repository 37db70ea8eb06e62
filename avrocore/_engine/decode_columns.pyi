# Only other Cython modules use this one: see decode_columns.pxd.
