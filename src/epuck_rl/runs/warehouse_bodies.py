"""A fleet on a simulator, with each robot's estimator and pilot, wired together without ROS."""

import numpy as np

from epuck_rl.fleet.couriers import Couriers
from epuck_rl.fleet.escort import Escort
from epuck_rl.records import Outcome
from epuck_rl.robot.estimator import Estimator
from epuck_rl.robot.pilot import Pilot
from epuck_rl.simulators.base import Simulator


class Bodies:
    def __init__(self, couriers: Couriers, simulator: Simulator) -> None:
        warehouse, self.simulator, self.escort = couriers.warehouse, simulator, Escort(couriers)
        self.estimators = [Estimator(warehouse, robot.pose) for robot in warehouse.robots]
        self.pilots = [Pilot(warehouse, warehouse.seed, robot.pace) for robot in warehouse.robots]
        self.seconds, self._numbers = warehouse.robot.period, [0] * len(self.pilots)

    @property
    def collisions(self) -> int:
        return int(self.simulator.collisions.sum())

    def step(self, now: float) -> None:
        world, escort = self.simulator, self.escort
        world.step()
        escort.now = now
        for robot, (estimator, pilot) in enumerate(zip(self.estimators, self.pilots, strict=True)):
            estimator.update(
                world.odometry[robot].tolist(), world.ranges[robot], world.light[robot]
            )
            outlook = (estimator.room_ahead, self.seconds, estimator.doubt)
            world.commands[robot], status = pilot.step(estimator.pose, *outlook)
            escort.hear_pose(robot, estimator.pose[:2])
            if status:
                escort.hear_outcome(robot, Outcome(world.stamp, self._numbers[robot], status))
        escort.step(now)
        for robot, request in escort.requests:
            self.pilots[robot].begin(request)
            self._numbers[robot] = request.number
        escort.requests.clear()

    def poses(self) -> np.ndarray:
        return self.simulator.poses.copy()

    def close(self) -> None:
        self.simulator.close()
