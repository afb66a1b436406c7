"""The control laws, in one table for the controller and the environments."""

from panda_control.laws.cartesian import CartesianImpedance
from panda_control.laws.force import ForceControl
from panda_control.laws.joint import Floating, JointImpedance, Tracking
from panda_control.laws.law import Law

LAWS: dict[str, type[Law]] = {
    law.name: law for law in (Tracking, JointImpedance, Floating, CartesianImpedance, ForceControl)
}

__all__ = ["LAWS", "CartesianImpedance", "ForceControl", "Law"]
