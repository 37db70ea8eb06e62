"""Many files or messages read as one table."""
