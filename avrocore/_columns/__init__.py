"""From plans to column programs, and the Arrow type of each Avro type."""
