# Only other Cython modules use this one: see uuids.pxd.
