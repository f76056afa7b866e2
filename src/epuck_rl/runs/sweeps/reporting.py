"""What a sweep leaves behind: a summary, a page, CSV files, PDF figures and the versions used."""

import json
import platform
from importlib.metadata import version

from epuck_rl.files import replacing
from epuck_rl.runs.experiment import Summary
from epuck_rl.runs.measures import CURVES, Group
from epuck_rl.runs.report import comparison
from epuck_rl.runs.report.gathering import task_changes
from epuck_rl.runs.report.page import Page
from epuck_rl.runs.sweeps.plan import Plan
from epuck_rl.tables import write_table

PACKAGES = ("epuck_rl", "numpy", "scipy", "numba", "gymnasium", "matplotlib")


def summarise(plan: Plan, groups: list[Group]) -> Summary:
    entries = zip(comparison.as_json(groups), plan.variants, strict=True)
    settings = [entry | {"varied": variant.varied} for entry, variant in entries]
    versions = {"python": platform.python_version(), "platform": platform.platform()}
    return {
        "task": plan.name,
        "seeds": len(plan.seeds),
        "first_seed": plan.seeds.start,
        "given": plan.given,
        "settings": settings,
        "versions": {name: version(name) for name in PACKAGES} | versions,
        "report": str(plan.folder / "report.html"),
    }


def write_sweep_report(plan: Plan, groups: list[Group], summary: Summary) -> None:
    with replacing(plan.folder / "summary.json") as file:
        file.write(json.dumps(summary, allow_nan=False, indent=1).encode())
    facts = {
        "Settings": len(groups),
        "Seeds": len(plan.seeds),
        "Runs": len(groups) * len(plan.seeds),
    }
    page = Page(plan.name, f"A sweep over {', '.join([*plan.vary, 'seed'])}", facts)
    comparison.add_comparison(page, groups, task_changes(plan.variants[0].experiment))
    section = page.section("To repeat it", "The sweep's folder has a copy of every input.")
    given = plan.given | {key: ", ".join(map(str, values)) for key, values in plan.vary.items()}
    given["seed"] = f"{plan.seeds[0]} to {plan.seeds[-1]}"
    section.table("settings", {"setting": list(given), "value": list(map(str, given.values()))})
    versions = summary["versions"]
    section.table("versions", {"software": list(versions), "version": list(versions.values())})
    page.write(plan.folder / "report.html")
    page.write_tables(plan.folder)
    page.write_figures(plan.folder)
    for name in CURVES:
        _write_curves(plan, groups, name)


def _write_curves(plan: Plan, groups: list[Group], name: str) -> None:
    """A row for each run with the whole of its curve, under the numbers of the episodes."""
    runs = [
        (g.label, seed, run) for g in groups for seed, run in g.runs.items() if name in run.curves
    ]
    if runs:
        width = max(run.curves[name].width for *_, run in runs)
        curves = [run.curves[name].widened(width) for *_, run in runs]
        positions = max(curves, key=lambda curve: len(curve.values)).positions
        rows = (
            (label, seed, *curve.values, *[None] * (len(positions) - len(curve.values)))
            for (label, seed, _), curve in zip(runs, curves, strict=True)
        )
        header = ["setting", "seed", *(f"{position:.10g}" for position in positions)]
        write_table(plan.folder / f"{name}_by_seed.csv", header, rows)
