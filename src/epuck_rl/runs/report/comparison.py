"""Groups of runs side by side: curves with confidence bands, and differences paired by seed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from epuck_rl.runs.measures import (
    AROUND_CHANGE,
    CURVES,
    Estimate,
    Group,
    half_width,
    paired_difference,
)
from epuck_rl.runs.report.page import Page, Section, readable
from epuck_rl.runs.report.style import BLUE, GREY

MAX_DRAWN_GROUPS = 20
SIDES = ("before_change", "after_change")
HEADLINES = ("jobs_per_hour", "regret", "mean_return", *SIDES)
"""The first of these that the runs have is the measure that is drawn."""


def measure_names(groups: list[Group]) -> list[str]:
    """The headline first."""
    names = {name: None for g in groups for run in g.runs.values() for name in run.numbers}
    return list({name: None for name in HEADLINES if name in names} | names)


def telling_measures(groups: list[Group]) -> list[str]:
    """The headline, and each other measure that is not the same in every run."""
    names = measure_names(groups)
    differs = [len({v for group in groups for v in group.numbers(n).values()}) > 1 for n in names]
    return names[:1] + [name for name, told in zip(names[1:], differs[1:], strict=True) if told]


def estimates(group: Group, names: list[str]) -> dict[str, Estimate]:
    return {n: Estimate.of(list(values.values())) for n in names if (values := group.numbers(n))}


def differences(group: Group, baseline: Group, names: list[str]) -> dict[str, Estimate]:
    return {n: found for n in names if (found := paired_difference(group, baseline, n))}


def as_json(groups: list[Group]) -> list[dict[str, Any]]:
    """Each group's means, and its paired differences from the first group."""
    names, entries = measure_names(groups), []
    for group in groups:
        paired = {} if group is groups[0] else differences(group, groups[0], names)
        parts = {"means": estimates(group, names), "differences": paired}
        plain = {key: {n: e._asdict() for n, e in part.items()} for key, part in parts.items()}
        entries.append({"label": group.label, **plain})
    return entries


def with_margin(estimate: Estimate | None) -> str:
    if estimate is None or estimate.high is None:
        return readable(estimate and estimate.mean)
    margin = float(f"{estimate.margin:.2g}")
    return f"{readable(estimate.mean)} ± {readable(margin if margin > 1e-12 else 0)}"


def add_comparison(page: Page, groups: list[Group], changes: list[int]) -> None:
    """`changes` are the episodes after which the rewards move."""
    names = telling_measures(groups)
    note = (
        "Lines are means over seeds. Bands, bars and ± are 95% confidence intervals (Student's t)."
    )
    if len(groups) > MAX_DRAWN_GROUPS:
        note += f" Curves are drawn for the first {MAX_DRAWN_GROUPS} settings."
    section = page.section("Comparison", note)
    for name in CURVES:
        _add_curves(section, groups, name, changes)
    means = {group.label: estimates(group, names) for group in groups}
    _add_change(section, means)
    seeds = [len(group.runs) for group in groups]
    wide = {name: [with_margin(row.get(name)) for row in means.values()] for name in names}
    section.table("table", {"setting": list(means), "seeds": seeds, **wide})
    section.table("means", _long(means), shown=False)
    section.table("seeds", _per_seed(groups), shown=False)

    paired = {group.label: differences(group, groups[0], names) for group in groups[1:]}
    if names and any(paired.values()):
        note = f"Each setting minus {groups[0].label}, seed by seed, with 95% intervals."
        section = page.section("Paired differences", note)
        _add_intervals(section, "means", means, names[0], f"The {_words(names[0])} of each setting")
        caption = "An interval that misses the dashed line is unlikely to be luck"
        _add_intervals(section, "differences", paired, names[0], caption)
        section.table("differences", _long(paired))


def mark_changes(axes: Axes, changes: list[int]) -> None:
    for number, episode in enumerate(changes):
        label = None if number else "the task changes"
        axes.axvline(episode + 0.5, color=GREY, linestyle=":", linewidth=1, label=label)


def _add_curves(section: Section, groups: list[Group], name: str, changes: list[int]) -> None:
    found = [(group, curves) for group in groups if (curves := group.curves(name))]
    if not found:
        return
    x, y = CURVES[name]
    caption = f"{y[0].upper()}{y[1:]}, {x} by {x}"
    with section.chart(name, caption, x, y, wide=True, height=4.2) as axes:
        for group, (positions, rows) in found[:MAX_DRAWN_GROUPS]:
            mean = rows.mean(0)
            (line,) = axes.plot(
                positions, mean, lw=1 if len(mean) > 300 else None, label=group.label[:60]
            )
            if len(rows) > 1:
                margin = half_width(rows)
                band = (positions, mean - margin, mean + margin)
                axes.fill_between(*band, color=line.get_color(), alpha=0.18, linewidth=0)
        if name == "returns":
            mark_changes(axes, changes)
        axes.margins(x=0.01)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    margins = [half_width(r) if len(r) > 1 else np.full(len(at), np.nan) for _, (at, r) in found]
    mean, margin = np.concatenate([r.mean(0) for _, (_, r) in found]), np.concatenate(margins)
    columns = {
        "setting": [group.label for group, (positions, _) in found for _ in positions],
        x: np.concatenate([positions for _, (positions, _) in found]),
        "mean": mean,
        "low": mean - margin,
        "high": mean + margin,
    }
    section.table(name, columns, shown=False)


def _add_change(section: Section, means: dict[str, dict[str, Estimate]]) -> None:
    rows = {label: row for label, row in means.items() if {*SIDES} <= row.keys()}
    if not 0 < len(rows) <= MAX_DRAWN_GROUPS:
        return
    caption = f"The mean return of the {AROUND_CHANGE} episodes before and after the task changes"
    with section.chart("change", caption, "", "return", wide=len(rows) > 5) as axes:
        for shift, name in zip((-0.2, 0.2), SIDES, strict=True):
            found = [row[name] for row in rows.values()]
            look: Any = {"yerr": [e.margin for e in found], "label": name.partition("_")[0]}
            axes.bar(np.arange(len(rows)) + shift, [e.mean for e in found], 0.38, **look)
        long = max(map(len, rows)) > 11
        tilt: Any = {"rotation": 25, "ha": "right"} if long else {}
        axes.set_xticks(range(len(rows)), [label[:40] for label in rows], **tilt)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0.1)
        axes.grid(False, axis="x")


def _add_intervals(
    section: Section, figure: str, rows: dict[str, dict[str, Estimate]], name: str, caption: str
) -> None:
    found = {label: row[name] for label, row in rows.items() if name in row}
    if not found or len(found) > 3 * MAX_DRAWN_GROUPS:
        return
    paired = figure == "differences"
    x = f"difference in {_words(name)}" if paired else _words(name)
    with section.chart(figure, caption, x, "", height=1.4 + 0.28 * (len(found) + paired)) as axes:
        means = [estimate.mean for estimate in found.values()]
        margins = [estimate.margin for estimate in found.values()]
        axes.errorbar(means, range(len(found)), xerr=margins, fmt="o", color=BLUE, capsize=3)
        axes.set_yticks(range(len(found)), [label[:40] for label in found])
        axes.set_ylim(len(found) - 0.5, -0.5)
        if paired:
            axes.axvline(0, color=GREY, linestyle="--", linewidth=1)


def _long(rows: dict[str, dict[str, Estimate]]) -> dict[str, Any]:
    names = dict.fromkeys(name for row in rows.values() for name in row)
    cells = [(n, label, *row[n]) for n in names for label, row in rows.items() if n in row]
    headings = ("measure", "setting", "mean", "low", "high", "seeds")
    return {heading: [cell[column] for cell in cells] for column, heading in enumerate(headings)}


def _per_seed(groups: list[Group]) -> dict[str, Any]:
    runs = [(group.label, seed, run) for group in groups for seed, run in group.runs.items()]
    numbers = {n: [run.numbers.get(n) for *_, run in runs] for n in measure_names(groups)}
    return {"setting": [r[0] for r in runs], "seed": [r[1] for r in runs], **numbers}


def _words(name: str) -> str:
    return name.replace("_", " ")
