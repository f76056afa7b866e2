"""learning.png: the learning curve, the policy and the routes, side by side."""

from pathlib import Path

from epuck_rl.files import replacing
from epuck_rl.runs.report.learning import draw_policy, draw_returns
from epuck_rl.runs.report.motion import Motion
from epuck_rl.runs.report.style import Margins, new_figure, styled
from epuck_rl.runs.story import Story


def write_picture(path: Path, story: Story, motion: Motion | None) -> None:
    """Writes nothing for a run without episodes."""
    if not len(story.returns):
        return
    atlas = story.atlas if story.atlas and len(story.atlas.stops) else None
    has_policy = atlas is not None and "value" in story.states
    count = 1 + has_policy + bool(motion)
    with styled():
        figure = new_figure(5.2 * count, 4.2, Margins(right=0.9, top=0.4))
        panels = iter(figure.subplots(1, count, squeeze=False, gridspec_kw={"wspace": 0.42})[0])
        axes = next(panels)
        axes.set(title=story.name[:50], xlabel="episode", ylabel="return")
        draw_returns(axes, story)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="lower right")
        if atlas and has_policy:
            draw_policy(axes := next(panels), story, atlas)
            axes.set_title("values and policy")
        if motion:
            motion.draw(next(panels), story)
        with replacing(path) as file:
            figure.savefig(file, format="png", dpi=100, pil_kwargs={"compress_level": 3})
