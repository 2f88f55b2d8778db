"""The entry points: `fit`, `align` and `Run`."""
