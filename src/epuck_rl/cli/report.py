from pathlib import Path
from typing import Annotated

import typer

from epuck_rl.cli.console import Json, new_app, print_result

app = new_app()


@app.command()
def report(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Run folders, bags or bare bag files.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The report's folder; by default a new one under runs/."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Make one HTML page, with CSV files, from runs or bags."""
    from epuck_rl.runs.folder import new_folder
    from epuck_rl.runs.report.making import report_on
    from epuck_rl.runs.report.page import readable

    page, result = report_on(paths)
    folder = new_folder(out, "report")
    result["report"] = str(page.write(folder / "report.html"))
    page.write_tables(folder)
    lines = [
        *(f"Warning: {warning}" for warning in page.warnings),
        *(f"{label}: {readable(fact)}" for label, fact in page.facts.items() if fact is not None),
        f"Report: {result['report']}",
    ]
    print_result(result, lambda: "\n".join(lines), as_json)
