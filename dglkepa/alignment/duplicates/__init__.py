"""Entities of one graph that seem to be one."""
