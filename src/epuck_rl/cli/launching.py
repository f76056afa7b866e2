"""What `run`, `train` and `evaluate` share: carry out a run, then show and save its result."""

from epuck_rl.cli.console import print_result, progress_bar
from epuck_rl.runs.folder import open_run
from epuck_rl.runs.settings import RunSettings


def carry_out(settings: RunSettings, on_ros: bool, as_json: bool) -> None:
    experiment, folder = open_run(settings)
    with progress_bar(experiment.source.name) as progress:
        summary = experiment.train(folder, progress)
    folder.save_summary(summary)
    print_result(summary, lambda: experiment.describe(summary, folder), as_json)
