"""A reader for each file format. Each gives `Records`."""
