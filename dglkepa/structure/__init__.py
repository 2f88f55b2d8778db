"""Circles and hierarchies: find them, use them, explain with them."""
