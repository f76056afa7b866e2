from contextlib import suppress

from epuck_rl.cli.console import Json, new_app, print_result
from epuck_rl.cli.options import PLACE, with_settings
from epuck_rl.runs.settings import RunSettings

app = new_app()


@app.command()
@with_settings("task", *PLACE, "seed", "namespace", "speed", "network")
def emulate(settings: RunSettings, as_json: Json = False) -> None:
    """Stand in for a real robot until Ctrl-C. Give faults with --set, such as delay=0.1."""
    from epuck_rl.nodes.emulator import EmulatorNode
    from epuck_rl.nodes.graph import Graph
    from epuck_rl.runs.robots import load_robot_experiment
    from epuck_rl.simulators.faults import Faults

    given = settings.overrides
    faults = {name: given[name] for name in given.keys() & Faults.model_fields}
    others = {name: given[name] for name in given.keys() - faults.keys()}
    experiment = load_robot_experiment(settings.changed(overrides=others, paced=True))
    with Graph() as graph:
        graph.join(experiment, ["emulator"])
        with graph.hosting(None, lambda done, total: None) as host:
            (node,) = host.nodes
            assert isinstance(node, EmulatorNode)
            node.take_on(faults)
            with suppress(KeyboardInterrupt):
                host.spin()
            score = node.score()
    print_result(
        score, lambda: ", ".join(f"{n} {k.replace('_', ' ')}" for k, n in score.items()), as_json
    )
