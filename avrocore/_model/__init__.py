"""Schemas as typed objects: parsing, names, logical types and canonical form."""
