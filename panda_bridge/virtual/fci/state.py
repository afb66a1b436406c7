"""The robot state that goes to the client in each period."""

import numpy as np
from numpy.typing import ArrayLike

from panda_bridge.virtual.body import PERIOD
from panda_bridge.virtual.control_box import ControlBox
from panda_bridge.virtual.fci.control_loop import ControlLoop
from panda_bridge.virtual.fci.model import tool_of
from panda_bridge.virtual.fci.reference import ELBOW, Reference, elbow_sign
from panda_bridge.virtual.fci.versions import Version
from panda_bridge.virtual.fci.wire import Controller, state_layout
from panda_core.dynamics import Dynamics


class StatePacket:
    """`fields` are the wire's. `measured` is (3, 7), and `arm` has its TCP at the end effector."""

    def __init__(self, box: ControlBox, reference: Reference) -> None:
        self._box, self._reference, self.number = box, reference, 0
        self.arm = arm = Dynamics(box.simulator.scene, arm=box.arm.name)
        self._nominal = arm.tcp_in_flange
        # What only a request changes. It outlasts a client, and so the layout of its version.
        self._settings: dict[str, ArrayLike] = {}
        self.set_version(reference.version)
        self._set(F_T_NE=self._nominal.T, O_ddP_O=arm.model.opt.gravity)
        mass, center, inertia = tool_of(arm)
        self._set(m_ee=mass, F_x_Cee=center, I_ee=inertia)
        self.set_frames(np.eye(4), np.eye(4))
        self.measured = box.measure()

    def set_version(self, version: Version) -> None:
        self._record = np.zeros((), state_layout(version))
        self.fields = {name: self._record[name] for name in self._record.dtype.names or ()}
        self._set(**self._settings)

    def set_load(self, mass: float, center: np.ndarray, inertia: np.ndarray) -> None:
        self._set(m_load=mass, F_x_Cload=center, I_load=inertia)

    def set_frames(self, end_effector: np.ndarray, stiffness: np.ndarray) -> None:
        """The first is in the frame of the scene's TCP, and the second in the first."""
        self.end_effector, self.stiffness_frame = end_effector, stiffness
        in_flange = self._nominal @ end_effector
        self._set(NE_T_EE=end_effector.T, EE_T_K=stiffness.T, F_T_EE=in_flange.T)
        self.arm.move_tcp(in_flange)
        self._reference.arm.move_tcp(in_flange)
        self._box.stiffness_frame.move_tcp(in_flange @ stiffness)

    def measure(self) -> None:
        """To be called after each period."""
        before, self.measured = self.measured, self._box.measure()
        self.fields["dtau_J"][:] = (self.measured[2] - before[2]) / PERIOD

    def next_packet(self, motion: ControlLoop | None) -> bytes:
        self.number += 1
        fields, box, (q, dq, torques) = self.fields, self._box, self.measured
        pose = self.arm.update(q).tcp_pose()
        fields["message_id"][()], fields["O_T_EE"][:] = self.number, pose.T
        fields["q"][:] = fields["theta"][:] = q
        fields["dq"][:] = fields["dtheta"][:] = dq
        fields["tau_J"][:], fields["tau_J_d"][:] = torques, box.applied
        fields["elbow"][:] = q[ELBOW], elbow_sign(q)
        exerted, frame = -box.felt, pose @ self.stiffness_frame
        fields["tau_ext_hat_filtered"][:], fields["O_F_ext_hat_K"][:] = exerted[:7], exerted[7:]
        fields["K_F_ext_hat_K"][:] = (exerted[7:].reshape(2, 3) @ frame[:3, :3]).ravel()
        # Despite its name, this wrench has its moment about the base's origin.
        (x, y, z), (fx, fy, fz) = frame[:3, 3].tolist(), exerted[7:10].tolist()
        fields["O_F_ext_hat_K"][3:] += y * fz - z * fy, z * fx - x * fz, x * fy - y * fx
        self._write_reference()
        self._write_modes(motion)
        return self._record.tobytes()

    def _set(self, **settings: ArrayLike) -> None:
        self._settings |= settings
        for name in settings.keys() & self.fields.keys():
            self.fields[name][...] = settings[name]

    def _write_reference(self) -> None:
        fields, reference = self.fields, self._reference
        q, fields["dq_d"][:], fields["ddq_d"][:] = joints = reference.joints
        fields["q_d"][:], fields["elbow_c"][:, 0] = q, joints[:, ELBOW]
        fields["elbow_d"][:] = fields["elbow_c"][0] = q[ELBOW], elbow_sign(q)
        fields["O_T_EE_d"][:] = fields["O_T_EE_c"][:] = reference.pose.T
        fields["O_dP_EE_d"][:] = fields["O_dP_EE_c"][:] = reference.rates[0]
        fields["O_ddP_EE_c"][:] = reference.rates[1]

    def _write_modes(self, motion: ControlLoop | None) -> None:
        fields, box = self.fields, self._box
        fields["contact"][:], fields["collision"][:] = box.contacts, box.collided
        for name, errors in ("errors", box.errors), ("last_errors", box.last_errors):
            fields[name].fill(0)
            for error in errors:
                fields[name][error] = 1
        fields["robot_mode"][()] = box.true_mode
        fields["generator"][()] = motion.kind + 1 if motion else 0
        fields["controller"][()] = motion.controller if motion else Controller.OTHER
        fields["success_rate"][()] = motion.success_rate if motion else 0
