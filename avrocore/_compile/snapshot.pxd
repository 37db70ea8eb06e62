cpdef bytes snapshot(tree)
cpdef object plain_copy(tree, limits)
cdef list inventory_of(tree)
cdef bint is_untouched(list inventory) noexcept
