"""`dglkepa report`."""

from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.analyze import Part, TriplesOption, analyze_data
from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import reads_data
from dglkepa.cli.running import ThreadsOption
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError


@reads_data(splits=False)
def report(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN_OR_DATA...",
            help="A folder that `train` or `align` wrote, or data as for `analyze`.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE.html", help="Only an earlier report is overwritten.")
    ],
    options: ReadOptions,
    title: Annotated[str | None, typer.Option(help="By default, the source's name.")] = None,
    top: Annotated[
        int,
        typer.Option(
            metavar="K", help="How many missing and doubtful facts to list. 0 is quickest."
        ),
    ] = 100,
    triples: TriplesOption = Part.train,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML page on a run, an alignment or a graph, to review and pass on."""
    from dglkepa.report import writing

    writing.check_report_target(out)
    source = data[0]
    if len(data) == 1 and writing.is_run_folder(source):
        from dglkepa.ops import threads as using_threads

        options.refuse(f"{source} is a run, whose data is read already.")
        if triples != Part.train:
            raise InputError("--triples is for data, not for a run.")
        with using_threads(threads):
            written = writing.write_report(source, out, title, top)
    else:
        found = analyze_data(data, triples, options)
        written = writing.write_report(found, out, title or writing.name_of(source))
    say(f"Wrote {out}.")
    if as_json:
        show({"report": str(written)}, as_json)
