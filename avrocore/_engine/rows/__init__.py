"""The loops between bytes and Python objects."""
