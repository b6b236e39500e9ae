"""Standard ROS messages to and from arrays. Bags and live topics have the same fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import Format, to_cvtype

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.kinematics import Pose
from skillweave_core.robot import Robot
from skillweave_core.targets import JointTargets

Message = Any
JPEG_QUALITY, JPEG_START = 90, b"\xff\xd8"
# OpenCV's flags. Those for grey are the bare bits, and serve for colour too.
SHRINKING = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
COMPRESSED = "/compressed"  # what image_transport adds to a topic
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
JOINT_STATE = "sensor_msgs/msg/JointState"
POSE = "geometry_msgs/msg/PoseStamped"
# A JointState that only offline labelling reads. Its name, if any, is the twin's teacher's seed.
TRUE_STATE_TOPIC = "/twin/true_state"


def seconds(time: Message) -> float:
    """A Time or a Duration, in seconds."""
    return float(time.sec + time.nanosec * 1e-9)


def image_type(topic: str) -> str:
    """By the convention of image_transport."""
    return COMPRESSED_IMAGE if topic.endswith(COMPRESSED) else IMAGE


def shrink_for(size: tuple[int, int], least_side: int) -> int:
    """The most by which a JPEG of this size can be shrunk as it is decoded, in whole pixels."""
    fitting = (s for s in SHRINKING if not np.mod(size, s).any() and max(size) >= s * least_side)
    return max(fitting, default=1)


def is_plain_jpeg(message: Message) -> bool:
    is_mosaic = getattr(message, "format", "").lstrip().startswith("bayer_")
    return hasattr(message, "format") and bytes(message.data[:2]) == JPEG_START and not is_mosaic


def decode_image(message: Message, encoding: str = "rgb8", shrink: int = 1) -> Pixels:
    """An Image or CompressedImage as (height, width, 3), or as (height, width) for `mono8`.

    If it `is_plain_jpeg`, its sides are divided by `shrink`, which saves time.
    """
    if hasattr(message, "format"):
        return _decompressed(message, encoding, shrink if is_plain_jpeg(message) else 1)
    try:
        _, layout, dtype, channels = to_cvtype(message.encoding)
        if layout == Format.GENERIC and channels > 1:
            raise ValueError("its encoding does not give the order of the colours")
        # Below the brightness, these two have half as many rows of colour.
        is_planar = layout in (Format.YUV_NV12, Format.YUV_NV21)
        height = message.height * 3 // 2 if is_planar else message.height
        row_bytes = message.width * channels * np.dtype(dtype).itemsize
        # rosbags-image takes no notice of `step`, and would shear an image with padded rows.
        rows = np.frombuffer(message.data, np.uint8).reshape(height, message.step)
        unpadded: Message = SimpleNamespace(
            height=height,
            width=message.width,
            encoding="mono8" if message.encoding == "8UC1" else message.encoding,
            is_bigendian=bool(message.is_bigendian),
            data=np.ascontiguousarray(rows[:, :row_bytes]),
        )
        return np.asarray(image_to_cvimage(unpadded, encoding), dtype=np.uint8)
    except (ImageError, ValueError, TypeError, cv2.error) as error:
        raise SkillWeaveError(
            f"Cannot read a {message.width} x {message.height} {message.encoding} image: {error}. "
            "Have the camera publish rgb8."
        ) from error


def _decompressed(message: Message, encoding: str, shrink: int) -> Pixels:
    # The format's first word is the encoding before compression, which only a mosaic keeps.
    before = message.format.partition(";")[0].strip()
    is_mosaic = before.startswith("bayer_")
    mode = cv2.IMREAD_GRAYSCALE if is_mosaic or encoding == "mono8" else cv2.IMREAD_COLOR_RGB
    data = np.frombuffer(message.data, np.uint8)
    if len(data) == 0 or (picture := cv2.imdecode(data, mode | SHRINKING[shrink])) is None:
        raise SkillWeaveError(f"Cannot decode a {message.format!r} image. Publish JPEG or PNG.")
    if is_mosaic:
        height, width = picture.shape
        layout = {"encoding": before.replace("16", "8"), "is_bigendian": False, "step": width}
        mosaic = SimpleNamespace(height=height, width=width, data=picture, **layout)
        return decode_image(mosaic, encoding)
    return np.asarray(picture, np.uint8)


def joint_positions(message: Message, names: Sequence[str]) -> Floats | None:
    """The named joints of a JointState in that order, or None unless all are there and finite."""
    by_name = dict(zip(message.name, message.position, strict=False))
    positions = np.array([by_name.get(name, np.nan) for name in names])
    return positions if np.isfinite(positions).all() else None


def views_from(images: Sequence[Message], encoding: str) -> dict[str, Pixels]:
    return {image.header.frame_id: decode_image(image, encoding) for image in images}


def targets_from(message: Message, names: list[str], now: float) -> JointTargets:
    """Of a JointTrajectory. Joints may come in any order. A zero stamp means now."""
    if not message.points:
        return JointTargets(np.empty(0), np.empty((0, len(names))))
    if sorted(message.joint_names) != sorted(names):
        raise SkillWeaveError(f"Targets rejected: name exactly the joints {names}.")
    if any(len(point.positions) != len(names) for point in message.points):
        raise SkillWeaveError(f"Targets rejected: give {len(names)} positions in each point.")
    offsets = np.array([seconds(point.time_from_start) for point in message.points])
    positions = np.array([point.positions for point in message.points])
    order = [message.joint_names.index(name) for name in names]
    return JointTargets((seconds(message.header.stamp) or now) + offsets, positions[:, order])


@dataclass(frozen=True)
class MessageBuilder:
    """Builds messages with the classes of rosbags or of rclpy. Stamps are in seconds."""

    message_class: Callable[[str], Any]
    pack_array: Callable[[Any], Any]

    def time(self, stamp: float, kind: str = "Time") -> Message:
        sec, nanosec = divmod(round(stamp * 1e9), 10**9)
        return self.message_class(f"builtin_interfaces/msg/{kind}")(sec=sec, nanosec=nanosec)

    def header(self, stamp: float, frame: str = "") -> Message:
        return self.message_class("std_msgs/msg/Header")(stamp=self.time(stamp), frame_id=frame)

    def image(self, header: Message, pixels: Pixels) -> Message:
        """From RGB (height, width, 3) or grey (height, width)."""
        return self.message_class(IMAGE)(
            header=header,
            height=pixels.shape[0],
            width=pixels.shape[1],
            encoding="rgb8" if pixels.ndim == 3 else "mono8",
            is_bigendian=0,
            step=pixels[0].size,
            data=self.pack_array(pixels.ravel()),
        )

    def camera_image(self, topic: str, header: Message, pixels: Pixels) -> Message:
        """From RGB (height, width, 3): as JPEG if the topic ends in /compressed."""
        if image_type(topic) == IMAGE:
            return self.image(header, pixels)
        bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return self.message_class(COMPRESSED_IMAGE)(
            header=header, format="rgb8; jpeg compressed bgr8", data=self.pack_array(jpeg)
        )

    def joint_state(self, stamp: float, names: list[str], positions: Floats) -> Message:
        return self.message_class(JOINT_STATE)(
            header=self.header(stamp),
            name=names,
            position=self.pack_array(positions.astype(float)),
            velocity=self.pack_array(np.empty(0)),
            effort=self.pack_array(np.empty(0)),
        )

    def pose(self, header: Message, pose: Pose) -> Message:
        def geometry(kind: str, fields: str, values: Floats) -> Message:
            named = dict(zip(fields, values.tolist(), strict=True))
            return self.message_class(f"geometry_msgs/msg/{kind}")(**named)

        body = self.message_class("geometry_msgs/msg/Pose")(
            position=geometry("Point", "xyz", pose.position),
            orientation=geometry("Quaternion", "wxyz", pose.quat),
        )
        return self.message_class(POSE)(header=header, pose=body)

    def robot_state(
        self, robot: Robot, stamp: float, joints: Floats, commands: Floats, tool: Pose | None
    ) -> dict[str, Message]:
        """What the bridges publish, by topic."""
        messages = {
            robot.topics.joint_states: self.joint_state(stamp, robot.joint_names, joints),
            robot.topics.joint_commands: self.joint_state(stamp, robot.joint_names, commands),
        }
        if tool is not None:
            messages[robot.topics.tool_pose] = self.pose(self.header(stamp, robot.base_link), tool)
        return messages

    def camera_images(
        self, robot: Robot, stamp: float, images: dict[str, Pixels]
    ) -> dict[str, Message]:
        """What the cameras publish, by topic."""
        return {
            topic: self.camera_image(topic, self.header(stamp, camera), images[camera])
            for camera, topic in robot.cameras.items()
        }


def recorded_topics(robot: Robot) -> dict[str, str]:
    """The topics of an episode, and their types."""
    return {
        **{topic: image_type(topic) for topic in robot.cameras.values()},
        robot.topics.joint_states: JOINT_STATE,
        robot.topics.joint_commands: JOINT_STATE,
        **({robot.topics.tool_pose: POSE} if robot.has_kinematics else {}),
    }


def optional_topics(robot: Robot) -> dict[str, str]:
    """Those that are recorded too, where somebody publishes them."""
    # image_transport puts a camera's calibration beside its pictures.
    folders = (t.removesuffix(COMPRESSED).rpartition("/")[0] for t in robot.cameras.values())
    calibrations = {f"{folder}/camera_info": CAMERA_INFO for folder in folders}
    return calibrations | {TRUE_STATE_TOPIC: JOINT_STATE}
