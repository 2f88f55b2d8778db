"""Readers, names, splits and the heterograph."""
