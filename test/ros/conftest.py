"""Real node processes and a probe node, over real DDS.

Each `Graph` has a namespace of its own, into which `/clock` and `/diagnostics` are moved too.
Waits end on a condition; their time limit only turns a hang into a failure.
"""

import itertools
import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager

import pytest

# A test must never find a real robot, whatever the shell has set.
# The portable runtime's own profile is stricter still.
if not os.environ.get("FASTRTPS_DEFAULT_PROFILES_FILE", "").endswith("config/loopback.xml"):
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ.pop("ROS_STATIC_PEERS", None)
os.environ.pop("ROS_DISCOVERY_SERVER", None)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from forked import Forked, next_environment
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from panda_core.ros.loop import LeanExecutor

PATIENCE = 240
_numbers = itertools.count()


class Process:
    """A program in its own process, with its output in a file."""

    def __init__(self, command, log_path):
        self._log_path = log_path
        with log_path.open("w") as log:
            if command[0] == sys.executable:
                self.popen = Forked(list(map(str, command[1:])), log_path)
            else:
                self.popen = subprocess.Popen(
                    command, stdout=log, stderr=log, env=next_environment()
                )
        self.expected_to_run = True

    @property
    def log(self):
        return self._log_path.read_text()

    def wait(self):
        self.expected_to_run = False
        return self.popen.wait(PATIENCE)

    def stop(self, how=signal.SIGINT):
        self.popen.send_signal(how)
        return self.wait()


class Graph:
    """Starts nodes, and talks to them through `self.node`. Names are relative to the namespace."""

    def __init__(self, folder):
        self.folder = folder
        self.namespace = f"/test_{os.getpid()}_{next(_numbers)}"
        self.node = rclpy.create_node(
            "probe", namespace=self.namespace, start_parameter_services=False
        )
        self.executor = LeanExecutor()
        self.executor.add_node(self.node)
        self.diagnostics_topic = "diagnostics"
        self._processes = []
        self._clients = {}

    def start(self, program, *ros_arguments, under=(), arm="", **parameters):
        """Run a module's name or a script's path, with ROS parameters.

        It is forked, unless it runs `under` another command. `["env"]` gives a start from nothing.
        `arm` is a further namespace.
        """
        arguments = [*under, sys.executable]
        arguments += ["-m", program] if isinstance(program, str) else [str(program)]
        arguments += ["--ros-args", *ros_arguments]
        for rule in (
            f"__ns:={self.namespace}/{arm}".rstrip("/"),
            "/clock:=clock",
            "/diagnostics:=diagnostics",
        ):
            arguments += ["-r", rule]
        for name, value in parameters.items():
            arguments += ["-p", f"{name}:={value}"]
        return self.run(arguments)

    def run(self, command):
        process = Process(command, self.folder / f"{next(_numbers)}.log")
        self._processes.append(process)
        return process

    def script(self, text, **options):
        path = self.folder / f"script{next(_numbers)}.py"
        path.write_text(textwrap.dedent(text))
        return self.start(path, **options)

    def finish(self, process):
        """The output of a program, which must end well."""
        self.wait_for(lambda: process.popen.poll() is not None, patience=4 * PATIENCE)
        assert process.wait() == 0, process.log
        return process.log

    def wait_for(self, condition, patience=PATIENCE):
        """Spin until `condition()` is true, and return its value."""
        deadline = time.monotonic() + patience
        while not (value := condition()):
            for process in self._processes:
                crashed = process.expected_to_run and process.popen.poll()
                assert not crashed, f"a process ended:\n{process.log}"
            assert time.monotonic() < deadline, "\n".join(p.log for p in self._processes)
            self.executor.spin_once(timeout_sec=0.05)
        return value

    def listen(self, kind, topic, qos=1000):
        """A list that receives the topic's messages while the graph waits."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, kind, topic, qos=1000):
        """A publisher that has found a subscriber."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait_for(publisher.get_subscription_count)
        return publisher

    def call(self, kind, service, request=None):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        client = self._clients[service]
        self.wait_for(client.service_is_ready)
        future = client.call_async(request or kind.Request())
        self.wait_for(future.done)
        return future.result()

    def set_parameter(self, node_name, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, f"{node_name}/set_parameters", request).results[0]

    @contextmanager
    def reports(self, node_name):
        """A list that receives the node's reports, each with its values, `level` and `message`."""
        reports = []

        def keep(array):
            for status in array.status:
                if status.name == f"{self.namespace}/{node_name}":
                    values = {entry.key: entry.value for entry in status.values}
                    reports.append(values | {"level": status.level, "message": status.message})

        listener = self.node.create_subscription(DiagnosticArray, self.diagnostics_topic, keep, 10)
        yield reports
        self.node.destroy_subscription(listener)

    def diagnostics(self, node_name, condition=lambda report: True):
        """The node's next report that meets `condition`. One comes each second."""
        with self.reports(node_name) as reports:
            return self.wait_for(lambda: reports and condition(last := reports.pop(0)) and last)

    def close(self):
        for process in self._processes:
            process.popen.send_signal(signal.SIGCONT)
            process.popen.send_signal(signal.SIGINT)
        try:
            for process in self._processes:
                process.wait()
        finally:
            for process in self._processes:
                process.popen.kill()
            self.executor.shutdown()
            self.node.destroy_node()


@pytest.fixture(scope="session")
def ros():
    rclpy.init()
    yield
    rclpy.try_shutdown()


def _graph(ros, tmp_path_factory):
    graph = Graph(tmp_path_factory.mktemp("graph"))
    yield graph
    graph.close()


graph = pytest.fixture(_graph, name="graph")
other_graph = pytest.fixture(_graph, name="other_graph")
module_graph = pytest.fixture(_graph, name="module_graph", scope="module")
