"""The JSON encoding, by way of the binary one, so that the same plans and checks apply."""
