"""The MuJoCo step loop, and the node around it."""

from sim_com_node.settings import SimulatorSettings
from sim_com_node.simulator import DivergedError, Simulator, State

__all__ = ["DivergedError", "Simulator", "SimulatorSettings", "State"]
