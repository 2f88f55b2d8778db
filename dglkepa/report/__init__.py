"""One self-contained HTML page for a graph, a run, an alignment or duplicates."""

from dglkepa.report.writing import write_report

__all__ = ["write_report"]
