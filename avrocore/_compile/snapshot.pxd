cpdef bytes snapshot(tree)
cpdef object plain_copy(tree, limits)
