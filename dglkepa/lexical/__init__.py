"""Comparing names, descriptions and attribute values, within one graph or across two."""
