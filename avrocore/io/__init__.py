"""Encoders and decoders of single values, under the names that fastavro gives them."""
