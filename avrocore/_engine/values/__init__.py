"""Single values of one family of types each, for the loops of rows and of columns."""
