"""The test's side of the network: it starts the programs, plays the sensors and listens.

Nothing runs in the background: timers and subscriptions are served inside `until` and `wait`.
"""

import time

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CameraInfo, Image, Imu
from std_msgs.msg import Header

from confseg_ros.ros.trial import NODE, module_command, running
from confseg_ros.runtime.parameter_file import format_parameters

PATIENCE = 60.0


class Rig:
    def __init__(self, context, namespace, folder, stack, *, model, file):
        self.namespace, self.folder, self._stack = namespace, folder, stack
        self.model, self._thresholds, self._logs = model, file, []
        self.node = rclpy.create_node("rig", namespace=namespace, context=context)
        stack.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)

    def start_node(self, settings=(), *, thresholds=None, arguments=(), module=NODE, namespace=""):
        """Start `confseg_node`, on the tiny model unless the settings name another.

        Settings are a dict of dotted names, with tuples for lists.
        The result is a Popen, with `.log()` added.
        """
        defaults = {"model": str(self.model), "backend": "cpu", "threads": 1}
        files = ["--params-file", str(thresholds or self._thresholds)]
        return self.start(module, {**defaults, **dict(settings)}, [*files, *arguments], namespace)

    def start_watchdog(self, settings=(), *, arguments=()):
        return self.start("confseg_ros.ros.watchdog", dict(settings), arguments)

    def start(self, module, settings, arguments=(), namespace=""):
        parameters = self.folder / f"settings{len(self._logs)}.yaml"
        parameters.write_text(format_parameters(settings or {"backend": "cpu"}))
        place = f"__ns:={self.namespace}/{namespace}".rstrip("/")
        ours = ["-r", place, "--params-file", str(parameters)]
        return self.run(module_command(module, [*ours, *arguments]))

    def run(self, command):
        self._logs.append(log := self.folder / f"process{len(self._logs)}.log")
        process = self._stack.enter_context(running(command, log))
        process.log = log.read_text
        return process

    def lock_step(self, names=("label",), *, message_type=Image, reliable=True):
        return LockStep(self, self.publisher(message_type, "image", reliable=reliable), names)

    def publisher(self, message_type, topic, *, reliable=True):
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=5, reliability=policy)
        return self.node.create_publisher(message_type, topic, qos)

    def listen(self, message_type, topic, qos=50):
        """Give a list that gathers the topic's messages; the node's are `confseg/NAME`."""
        heard = []
        self.node.create_subscription(message_type, topic, heard.append, qos)
        return heard

    def diagnostics(self, name="confseg"):
        """Give a dict that always holds the node's latest values, `level` and `message`."""
        latest = {}

        def take(array):
            for status in array.status:
                if status.name == f"{self.namespace}/{name}"[1:]:
                    latest.clear()
                    latest.update({value.key: value.value for value in status.values})
                    latest.update(level=status.level, message=status.message)

        self.node.create_subscription(DiagnosticArray, "/diagnostics", take, 50)
        return latest

    def every(self, period, callback):
        """Give a timer, which `cancel()` stops and `reset()` starts again."""
        return self.node.create_timer(period, callback)

    def header(self):
        return Header(stamp=self.node.get_clock().now().to_msg(), frame_id="camera")

    def until(self, condition, patience=PATIENCE):
        """Serve the network until the condition gives something true, and return that."""
        deadline = time.monotonic() + patience
        while not (result := condition()):
            if time.monotonic() > deadline:
                logs = "\n".join(f"--- {log.name}\n{log.read_text()}" for log in self._logs)
                pytest.fail(f"Waited {patience} s in vain.\n{logs}")
            self._executor.spin_once(0.02)
        return result

    def wait(self, seconds):
        """Serve the network for a while, to see that something does not happen."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, seconds + PATIENCE)

    def set_parameter(self, name, value):
        """Do as `ros2 param set`; the result has `.successful` and `.reason`."""
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, "confseg/set_parameters", request).results[0]

    def change_state(self, transition):
        request = ChangeState.Request()
        request.transition.label = transition
        return self.call(ChangeState, "confseg/change_state", request).success

    def call(self, service_type, name, request):
        client = self.node.create_client(service_type, name)
        self.until(client.service_is_ready)
        future = client.call_async(request)
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()


class LockStep:
    """A camera that sends its next frame only when the named images of the last are back."""

    def __init__(self, rig, publisher, names):
        self.publisher, self._rig = publisher, rig
        self._heard = {name: rig.listen(Image, f"confseg/{name}") for name in names}

    def ask(self, frame):
        """Give the answers by name. The frame goes out again while discovery may be under way."""
        for heard in self._heard.values():
            heard.clear()
        sent = 0.0

        def answered():
            nonlocal sent
            if all(each and each[-1].header == frame.header for each in self._heard.values()):
                return True
            if time.monotonic() - sent > 0.3:
                self.publisher.publish(frame)
                sent = time.monotonic()
            return False

        self._rig.until(answered)
        return {name: heard[-1] for name, heard in self._heard.items()}


def pixels(message):
    """Read any image that the node publishes."""
    kind, depth = {"mono8": ("u1", ()), "32FC1": ("f4", ()), "rgb8": ("u1", (3,))}[message.encoding]
    return np.frombuffer(message.data, kind).reshape(message.height, message.width, *depth)


def write_bag(path, frames):
    """Stamp the frames a tenth of a second apart, and store them as rclpy serialises them."""
    store, kind = get_typestore(Stores.ROS2_HUMBLE), f"sensor_msgs/msg/{type(frames[0]).__name__}"
    with Writer(path, version=8) as bag:
        connection = bag.add_connection("/camera", kind, typestore=store)
        for index, frame in enumerate(frames, 1000):
            frame.header.stamp.sec, frame.header.stamp.nanosec = divmod(index * 10**8, 10**9)
            bag.write(connection, index * 10**8, serialize_message(frame))
    return path


def camera_info(camera, header):
    (fx, fy), (cx, cy) = camera.focal, camera.centre
    return CameraInfo(
        header=header,
        width=camera.size[0],
        height=camera.size[1],
        distortion_model="equidistant" if camera.fisheye else "plumb_bob",
        d=[float(value) for value in camera.distortion or [0] * 5],
        k=[float(value) for value in (fx, 0, cx, 0, fy, cy, 0, 0, 1)],
    )


def imu(lean, header):
    """Give what an IMU reports on a vehicle that leans so many radians to the right."""
    message = Imu(header=header)
    message.orientation.x, message.orientation.w = float(np.sin(lean / 2)), float(np.cos(lean / 2))
    return message
