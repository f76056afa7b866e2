"""The section on a bag's topics: their rates, and the gaps in them."""

from typing import Any

from epuck_rl.runs.bags.survey import Survey
from epuck_rl.runs.bags.timing import GAP_PERIODS, Timing
from epuck_rl.runs.report.page import Page
from epuck_rl.runs.report.style import RED, SKY, Margins

MAX_DRAWN_TOPICS = 30


def topic_rows(survey: Survey) -> list[dict[str, Any]]:
    timings = {topic: survey.timings.get(topic, Timing()) for topic in survey.findings.topics}
    return [
        {
            "topic": topic.name,
            "type": topic.type,
            "messages": timing.count,
            "rate_hz": timing.hertz,
            "longest_gap_s": timing.longest_seconds,
            "gaps": len(timing.gaps()),
        }
        for topic, timing in sorted(timings.items())
    ]


def add_topics(page: Page, survey: Survey) -> None:
    if not (rows := topic_rows(survey)):
        return
    note = f"By the bag's own clock. A gap is a silence of over {GAP_PERIODS} usual periods."
    section = page.section("Topics", note)
    # The topics with gaps are the ones worth the room.
    timings = sorted(survey.timings.items(), key=lambda item: (not len(item[1].gaps()), item[0]))
    if timings := sorted(timings[:MAX_DRAWN_TOPICS], key=lambda item: item[0]):
        caption = "When each topic had messages, with its gaps in red"
        names = [topic.name[-45:] for topic, _ in timings]
        margins = Margins(left=0.3 + 0.082 * max(map(len, names)))
        size: Any = {"wide": True, "height": 0.8 + 0.18 * len(timings), "margins": margins}
        with section.chart("topics", caption, "time (s)", "", **size) as axes:
            spans = [(row, t.first, t.last) for row, (_, t) in enumerate(timings)]
            gaps = [
                (r, at, at + n) for r, (_, t) in enumerate(timings) for at, n in t.gaps().tolist()
            ]
            for bars, colour in ((spans, SKY), (gaps, RED)):
                starts, ends = ([(bar[end] - survey.start) / 1e9 for bar in bars] for end in (1, 2))
                axes.hlines([bar[0] for bar in bars], starts, ends, colour, linewidth=7)
            firsts = [(at - survey.start) / 1e9 for _, at, _ in spans]
            axes.plot(firsts, range(len(spans)), "|", color=SKY)  # a lone message has no length
            axes.set_yticks(range(len(timings)), names)
            axes.set_ylim(len(timings) - 0.5, -0.5)
            axes.margins(x=0.01)
    section.table("topics", {heading: [row[heading] for row in rows] for heading in rows[0]})
