"""`dglkepa report`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.analyze import Part, TriplesOption, analyze_data
from dglkepa.cli.output import JsonOption, say
from dglkepa.cli.reading import ColumnsOption, EncodingOption, NamesOption, read_options
from dglkepa.cli.running import ThreadsOption
from dglkepa.errors import InputError


def report(
    source: Annotated[
        str,
        typer.Argument(
            metavar="RUN_OR_DATA", help="A folder that `train` wrote, or data as for `analyze`."
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE.html", help="Only an earlier report is overwritten.")
    ],
    title: Annotated[str | None, typer.Option(help="By default, the source's name.")] = None,
    triples: TriplesOption = Part.train,
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    names: NamesOption = None,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML page on a run or a graph, to read and pass on."""
    from dglkepa.report import writing

    writing.check_report_target(out)
    if writing.is_run_folder(source):
        from dglkepa.ops import threads as using_threads

        if columns or names or encoding != "utf-8" or triples != Part.train:
            raise InputError(
                "--triples, --columns, --encoding and --names are for data, not for a run."
            )
        with using_threads(threads):
            written = writing.write_report(source, out, title)
    else:
        found = analyze_data(source, triples, read_options(columns, encoding, names))
        written = writing.write_report(found, out, title or writing.name_of(source))
    say(f"Wrote {out}.")
    if as_json:
        print(json.dumps({"report": str(written)}))
