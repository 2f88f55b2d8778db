"""The kinds of evidence, a file for each."""
