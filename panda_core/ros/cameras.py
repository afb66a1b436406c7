"""A camera's frames, to and from the messages of its topics."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from panda_core.cameras import Frame, optical_frame
from panda_core.model import WORLD
from panda_core.ros.messages import from_pose, to_pose
from panda_core.spatial import pose_from, position_and_quaternion

# Under the camera's name.
CAMERA_TOPICS = {
    "pose": PoseStamped,
    "camera_info": CameraInfo,
    "depth/camera_info": CameraInfo,
    "depth/image_raw": Image,
    "image_raw": Image,
}


def to_messages(frame: Frame, camera: str, stamp: Time) -> list[Any]:
    """One for each of `CAMERA_TOPICS`."""
    header, (height, width) = Header(stamp=stamp, frame_id=optical_frame(camera)), frame.depth.shape
    shape = {"header": header, "height": height, "width": width}
    info = CameraInfo(distortion_model="plumb_bob", d=[0.0] * 5, **shape)
    info.k, info.r = frame.intrinsics.ravel(), np.eye(3).ravel()
    info.p = np.c_[frame.intrinsics, np.zeros(3)].ravel()

    def image(pixels: np.ndarray, encoding: str) -> Image:
        message = Image(encoding=encoding, step=pixels[0].nbytes, **shape)
        message.data = array.array("B", pixels.tobytes())
        return message

    place = to_pose(*position_and_quaternion(frame.pose))
    pose = PoseStamped(header=Header(stamp=stamp, frame_id=WORLD), pose=place)
    return [pose, info, info, image(frame.depth, "32FC1"), image(frame.rgb, "rgb8")]


def from_messages(pose: PoseStamped, info: CameraInfo, _: Any, depth: Image, rgb: Image) -> Frame:
    return Frame(
        np.frombuffer(rgb.data, np.uint8).reshape(rgb.height, rgb.width, 3),
        np.frombuffer(depth.data, np.float32).reshape(depth.height, depth.width),
        np.reshape(info.k, (3, 3)),
        pose_from(*from_pose(pose.pose)),
    )
