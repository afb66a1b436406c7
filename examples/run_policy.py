"""Run the policy of train_reach.py, unchanged, as a node against sim_com_node.

With the simulator running, and no other controller:  python run_policy.py
"""

import numpy as np
import rclpy
import torch
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from stable_baselines3 import PPO
from std_msgs.msg import Float64MultiArray

from panda_core.robot import ARM_JOINTS
from panda_core.ros.joint_states import JointReader
from panda_core.ros.messages import to_seconds
from panda_core.ros.torques import answer
from panda_envs.deployment import ReachDriver

GOALS = [(0.45, 0.15, 0.35), (0.55, -0.15, 0.2), (0.35, 0.0, 0.5)]
SECONDS_FOR_EACH = 2.5

torch.set_num_threads(1)
agent = PPO.load("reach.zip", device="cpu")
driver = ReachDriver(lambda seen: agent.predict(seen, deterministic=True)[0], GOALS[0])
read, times = JointReader(ARM_JOINTS), []


def on_state(state: JointState) -> None:
    q, dq, _ = read(state)
    times.append(to_seconds(state.header.stamp))
    command = driver.update(times[-1], q, dq)
    torques.publish(answer(command, state.header.stamp, with_gravity=True))


rclpy.init()
node = rclpy.create_node("reach_policy", start_parameter_services=False)
torques = node.create_publisher(Float64MultiArray, "panda/joint_torques", 1)
node.create_subscription(JointState, "panda/joint_states", on_state, qos_profile_sensor_data)
executor = rclpy.get_global_executor()
executor.add_node(node)
for goal in GOALS:
    driver.goal = np.array(goal)
    times.clear()
    while not times or times[-1] < times[0] + SECONDS_FOR_EACH:
        executor.spin_once()
    print(f"{driver.distance * 1000:.1f} mm from {goal}")
