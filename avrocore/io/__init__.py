"""Encoders and decoders of single values, under the names that fastavro gives them."""

from avrocore.io import binary_decoder, binary_encoder, json_decoder, json_encoder

__all__ = ["binary_decoder", "binary_encoder", "json_decoder", "json_encoder"]
