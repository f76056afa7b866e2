"""What `run`, `train` and `evaluate` share: carry out a run, then show and save its result."""

import shlex
import sys
from collections.abc import Callable, Sequence

from epuck_rl.cli.console import print_result, progress_bar
from epuck_rl.errors import EpuckError
from epuck_rl.runs.experiment import Experiment, Progress, Summary
from epuck_rl.runs.folder import RunFolder, open_run
from epuck_rl.runs.settings import RunSettings


def without_ros(settings: RunSettings, as_json: bool) -> None:
    experiment, folder = open_run(settings)
    _carry_out(experiment, folder, experiment.train, "train", as_json)


def on_ros(settings: RunSettings, as_json: bool, nodes: Sequence[str] | None = None) -> None:
    from epuck_rl.nodes.graph import Graph

    with Graph() as graph:
        experiment, folder = open_run(settings, lambda experiment: graph.join(experiment, nodes))
        try:
            _carry_out(experiment, folder, graph.run, "run", as_json)
        except EpuckError:
            if not (graph.state.started or settings.resume):
                folder.clear()  # so that the same command can be tried again
            raise


def _carry_out(
    experiment: Experiment,
    folder: RunFolder,
    work: Callable[[RunFolder, Progress], Summary],
    command: str,
    as_json: bool,
) -> None:
    try:
        with progress_bar(experiment.source.name) as progress:
            summary = work(folder, progress)
    except KeyboardInterrupt:
        again = f"epuck-rl {command} --resume --out {shlex.quote(str(folder.path))}"
        print(f"Stopped. To go on: {again}", file=sys.stderr)
        raise
    folder.save_summary(summary)

    from epuck_rl.runs.report.making import write_report

    write_report(folder, experiment, summary)
    saved = f"Saved in {folder.path}, with report.html"
    result = summary | {"folder": str(folder.path)}
    print_result(result, lambda: f"{saved}\n{experiment.describe(summary, folder)}", as_json)
