"""One self-contained HTML page for a graph or a run."""

from dglkepa.report.writing import write_report

__all__ = ["write_report"]
