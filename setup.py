"""Packaging for both colcon and pip.

The metadata lives here because colcon cannot read a `[project]` table back.
"""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "epuck_rl"


def requirements(name):
    return Path("requirements", f"{name}.in").read_text().split()


def files(pattern):
    return sorted(str(path) for path in Path().glob(pattern) if path.is_file())


setup(
    name=NAME,
    version="0.1.0",
    description="Small robots that learn by trial and error, on ROS 2",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={"": ["py.typed", "templates/*", "config/*.rviz", "config/*/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", files("launch/*.launch.py")),
        (f"share/{NAME}/config", files("config/*")),
        (f"share/{NAME}/config/tasks", files("config/tasks/*")),
        (f"share/{NAME}/config/robots", files("config/robots/*")),
        # Where `ros2 run` and launch look for executables.
        (f"lib/{NAME}", files("scripts/*")),
    ],
    install_requires=requirements("runtime"),
    extras_require={
        "ros": requirements("ros"),
        "cluster": ["dask[distributed]"],
        "test": ["pytest"],
    },
    entry_points={"console_scripts": ["epuck-rl = epuck_rl.cli.main:main"]},
)
