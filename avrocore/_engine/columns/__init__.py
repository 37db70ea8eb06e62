"""The loops between bytes and Arrow columns."""
