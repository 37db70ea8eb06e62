cpdef bytes snapshot(tree)
cpdef object plain_copy(tree, limits)
cdef list trail_of(tree)
cdef bint is_untouched(list trail) noexcept
