"""Schema in, program out: the caches, parsed schemas, hook registries and defaults."""
