"""`dglkepa duplicates`."""

from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.listing import OutOption
from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import DataArgument, one_graph, reads_data
from dglkepa.cli.running import TextModelOption, ThreadsOption
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError


@reads_data(splits=False)
def duplicates(
    data: DataArgument,
    options: ReadOptions,
    threshold: Annotated[
        float, typer.Option(metavar="P", help="The least confidence of a pair to list and merge.")
    ] = 0.5,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many to print.")] = 20,
    out: OutOption = None,
    merged: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the merged graph: .csv, .tsv, .parquet or .nt."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page to review the pairs on.")
    ] = None,
    reviewed: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Take these pairs for the duplicates, and seek no others."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace what --out and --merged name.")
    ] = False,
    text_model: TextModelOption = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the examples it learns from.")] = 0,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the entities that seem to be one, and write the graph with them merged."""
    from dglkepa.alignment.duplicates.writing import graph_files
    from dglkepa.api.duplicates import duplicates as find
    from dglkepa.report.writing import check_report_target, name_of, write_report
    from dglkepa.tasks.sheets import check_sheet

    written = [check_sheet(out, overwrite)] if out else []
    written += graph_files(merged, overwrite) if merged else []
    written += [check_report_target(report)] if report else []
    read = [*data, *(options.nodes or ()), options.display_names, reviewed]
    taken = [Path(each).expanduser().resolve() for each in read if each]
    for file in written:
        if file in taken or (file.exists() and file.parent in taken):
            raise InputError(f"{file} is an input or another output. Choose a new name.")
        taken.append(file)
    found = find(
        one_graph(data),
        threshold=threshold,
        text_model=text_model,
        reviewed=reviewed,
        seed=seed,
        threads=threads,
        options=options,
    )
    if out:
        found.save(out, overwrite)
        say(f"Wrote {len(found):,} pairs to {out}.")
    if report:
        write_report(found, report, name_of(data[0]))
        say(f"Wrote {report}.")
    if merged:
        files = " and ".join(map(str, found.save_merged(merged, overwrite)))
        say(f"Merged {len(found.survivors()):,} entities into others, and wrote {files}.")
    show(found if as_json else found.text(top), as_json)
