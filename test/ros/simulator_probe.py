"""A test's hold on a running `sim_com_node`."""

from sensor_msgs.msg import JointState
from simulation_interfaces import srv
from simulation_interfaces.msg import SimulationState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from panda_core.command_labels import label_for
from panda_core.ros.messages import to_nanoseconds

MILLISECOND = 1_000_000


class SimulatorProbe:
    def __init__(self, graph, **parameters):
        self.graph = graph
        self.process = graph.start("sim_com_node", **parameters)
        self.states = graph.listen(JointState, "panda/joint_states")
        self._torques = graph.publisher(Float64MultiArray, "panda/joint_torques")
        self._steps = 0
        graph.wait_for(lambda: self.states)
        # Each side discovers the other by itself; a reply shows that the simulator knows us too.
        self.mode()

    @staticmethod
    def message(torques, *labels):
        message = Float64MultiArray(data=[float(value) for value in torques])
        message.layout.dim = [MultiArrayDimension(label=label) for label in labels]
        return message

    @staticmethod
    def label_of(state):
        return label_for(state.header.stamp.sec, state.header.stamp.nanosec)

    def send(self, torques, *labels):
        self._torques.publish(self.message(torques, *labels))

    def state_at(self, milliseconds):
        def find():
            for state in reversed(self.states):
                if to_nanoseconds(state.header.stamp) == milliseconds * MILLISECOND:
                    return state
            return None

        return self.graph.wait_for(find)

    def advance(self, torques, after=None):
        """In lock-step: send one plain command, and return the state that follows."""
        self._steps = (self._steps if after is None else after) + 1
        self.send(torques)
        return self.state_at(self._steps)

    def call(self, kind, name, **fields):
        return self.graph.call(kind, f"sim_com_node/{name}", kind.Request(**fields))

    def reset(self):
        """In lock-step: reset, and forget the states from before."""
        # Commands and requests travel apart, so first let the commands under way arrive.
        self.graph.wait_for(lambda: len(self.states) > 1 and self.states[-1] == self.states[-2])
        self.states.clear()
        self.call(srv.ResetSimulation, "reset_simulation")
        self.state_at(0)
        del self.states[:-1]
        self._steps = 0

    def mode(self):
        return self.call(srv.GetSimulationState, "get_simulation_state").state.state

    def set_mode(self, mode):
        state = SimulationState(state=mode)
        return self.call(srv.SetSimulationState, "set_simulation_state", state=state).result

    def step(self, steps):
        return self.call(srv.StepSimulation, "step_simulation", steps=steps).result

    def diagnostics(self, condition=lambda report: True):
        return self.graph.diagnostics("sim_com_node", condition)
