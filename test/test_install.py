"""Installing outside the checkout, and running the main job from another folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import ROOT

pytestmark = [pytest.mark.drill, pytest.mark.timeout(1500)]
MAIN_JOB = ("double_t", "--episodes", "8", "--json")
# The rclpy wheels leave these behind, and they would mislead another environment.
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("_ROS_WHEELS", "LD_LIBRARY_PATH", "PYTHONPATH", "AMENT_"))
}


def call(*command, cwd, env=CLEAN, check=True):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


@pytest.fixture
def checkout(tmp_path):
    listed = call("git", "ls-files", "--cached", "--others", "--exclude-standard", "-z", cwd=ROOT)
    for name in filter(None, listed.stdout.split("\0")):
        copy = tmp_path / "src" / "epuck_rl" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy, follow_symlinks=False)
    return tmp_path / "src" / "epuck_rl"


def test_the_wheel_works_without_ros_and_then_with_it(checkout, tmp_path):
    """With the newest of every dependency, where the other tests have the locked ones."""
    call(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip, program = (tmp_path / "env" / "bin" / name for name in ("pip", "epuck-rl"))
    call(pip, "wheel", "--no-deps", checkout, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    shutil.rmtree(checkout)
    call(pip, "install", wheel, cwd=tmp_path)
    assert json.loads(call(program, "train", *MAIN_JOB, cwd=tmp_path).stdout)["greedy_return"] == 5
    refusal = call(program, "run", cwd=tmp_path, check=False)
    assert (refusal.returncode, refusal.stderr.count("\n")) == (1, 1)
    assert "[ros]" in refusal.stderr

    call(pip, "install", f"{wheel}[ros]", cwd=tmp_path)
    summary = json.loads(call(program, "run", *MAIN_JOB, cwd=tmp_path).stdout)
    assert (summary["greedy_return"], summary["collisions"]) == (5, 0)
    assert (Path(summary["folder"]) / "report.html").is_file()


def test_colcon_builds_a_package_whose_executables_run(checkout, tmp_path):
    tools = Path(sys.executable).parent
    env = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"}
    call(tools / "colcon", "build", cwd=tmp_path, env=env)
    prefix = tmp_path / "install" / "epuck_rl"
    installed = {path.name for path in (prefix / "share" / "epuck_rl" / "launch").iterdir()}
    assert installed >= {path.name for path in (checkout / "launch").glob("*.py")}
    script = """
        . install/setup.sh
        python3 -c 'import epuck_rl; assert "install" in epuck_rl.__file__' &&
        install/epuck_rl/lib/epuck_rl/run --ros-args -p episodes:=8
    """
    assert "5-point end" in call("sh", "-c", script, cwd=tmp_path, env=env).stdout
