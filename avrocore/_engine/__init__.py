"""The loops over bytes, in Cython, and the programs that they run."""
