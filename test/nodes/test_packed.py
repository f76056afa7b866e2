"""Packed messages, against rclpy's own serializer."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Range

from epuck_rl.nodes import packed


def test_odometry_is_packed_into_the_right_fields():
    expected = Odometry(child_frame_id="robot/base")
    pack = packed.packer(expected, packed.ODOMETRY)
    expected.header.stamp.sec, expected.header.stamp.nanosec = 7, 8
    pose, twist = expected.pose.pose, expected.twist.twist
    pose.position.x, pose.position.y, pose.orientation.z, pose.orientation.w = 1.0, 2.0, 3.0, 4.0
    twist.linear.x, twist.angular.z = 5.0, 6.0
    assert deserialize_message(pack(7_000_000_008, 1, 2, 3, 4, 5, 6), Odometry) == expected


def test_the_covariance_is_that_of_x_y_and_yaw():
    pack = packed.packer(PoseWithCovarianceStamped(), packed.POSE_AND_COVARIANCE)
    message = deserialize_message(pack(0, 0, 0, 0, 1, *range(1, 10)), PoseWithCovarianceStamped)
    expected = np.zeros((6, 6))
    expected[np.ix_([0, 1, 5], [0, 1, 5])] = np.arange(1, 10).reshape(3, 3)
    assert message.pose.covariance.tolist() == expected.ravel().tolist()


def test_frames_of_any_length_are_passed_over():
    heard = []
    unpack = packed.unpacker(Range, packed.RANGE, lambda *numbers: heard.append(numbers))
    for length in [*range(20), 3]:
        message = Range(range=float(length), max_range=99.0)
        message.header.frame_id, message.header.stamp.sec = "x" * length, length
        unpack(serialize_message(message))
        assert heard[-1] == (length * 10**9, length)


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_commands_of_either_type(kind):
    message, heard = kind(), []
    twist = getattr(message, "twist", message)
    twist.linear.x, twist.linear.y, twist.angular.z = 0.1, 9.0, -2.0
    packed.unpacker(kind, packed.command_numbers(kind), lambda *n: heard.extend(n))(
        serialize_message(message)
    )
    assert heard == [0, 0.1, -2.0]
