"""A node with the names and fields of xarm_ros2's driver, over the emulated controller.

Run it as: python xarm_ros2_stand_in.py PLANT_FOLDER. `write_package` makes its xarm_msgs.
"""

import re
import sys
import time
from pathlib import Path

from skillweave.graph.environment import INTERFACES
from skillweave_sim.emulators.plant import Fault, open_plant
from skillweave_sim.emulators.xarm_controller import XarmController

RESULT = "---;int16 ret;string message"
DEFINITIONS = {
    "msg/RobotMsg.msg": "std_msgs/Header header;int16 state;int16 mode;int16 cmdnum;int16 mt_brake;"
    "int16 mt_able;int16 err;int16 warn;float32[] angle;float32[6] pose;float32[6] offset",
    "srv/Call.srv": RESULT.replace("int16", "int32"),
    "srv/GetInt16List.srv": f"{RESULT};int16[] datas",
    "srv/MoveJoint.srv": "float32[] angles;float32 speed;float32 acc;float32 mvtime;bool wait;"
    f"float32 timeout -1;float32 radius -1;bool relative;{RESULT}",
    "srv/SetInt16.srv": f"int16 data;{RESULT}",
    "srv/SetInt16ById.srv": f"int16 id;int16 data;{RESULT}",
    "srv/SetTcpLoad.srv": "float32 weight;float32[] center_of_gravity;---;int32 ret;string message",
}


def write_package(folder):
    for name, fields in DEFINITIONS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(fields.replace(";", "\n") + "\n")
    for name in ("package.xml", "CMakeLists.txt"):
        text = (INTERFACES / name).read_text().replace("skillweave_msgs", "xarm_msgs")
        listed = "".join(f"  {name}\n" for name in DEFINITIONS)
        (folder / name).write_text(re.sub(r"(  (action|msg|srv)/.*\n)+", listed, text))


def main():
    import rclpy
    from sensor_msgs.msg import JointState
    from xarm_msgs import srv
    from xarm_msgs.msg import RobotMsg

    arm = XarmController(open_plant(Path(sys.argv[1])))
    rclpy.init()
    node = rclpy.create_node("ufactory_driver")

    def offer(name, kind, act):
        def serve(request, response):
            arm.notice_faults()
            act(request, response)
            if name == "set_servo_angle_j" and not arm.is_ready:
                response.ret = 1 if arm.error else 9
            return response

        node.create_service(kind, f"/xarm/{name}", serve)

    offer("motion_enable", srv.SetInt16ById, lambda q, _: arm.motion_enable(q.id == 8 and q.data))
    offer("set_mode", srv.SetInt16, lambda q, _: (arm.set_state(4), arm.set_mode(q.data)))
    offer("set_state", srv.SetInt16, lambda q, _: arm.set_state(q.data))
    offer("clean_error", srv.Call, lambda *_: arm.clean_error())
    offer("clean_warn", srv.Call, lambda *_: None)
    offer("set_servo_angle_j", srv.MoveJoint, lambda q, _: arm.set_servo_angle_j(list(q.angles)))
    offer("get_err_warn_code", srv.GetInt16List, lambda _, r: r.datas.extend([arm.error, 0]))
    if "defaults" not in sys.argv:
        offer(
            "set_tcp_load",
            srv.SetTcpLoad,
            lambda q, _: arm.set_tcp_load([q.weight, *q.center_of_gravity]),
        )
        offer(
            "set_collision_sensitivity",
            srv.SetInt16,
            lambda q, _: arm.set_collision_sensitivity(q.data),
        )

    def report():
        message = RobotMsg(state=arm.state, mode=arm.mode, angle=[float(a) for a in arm.commanded])
        message.header.stamp = node.get_clock().now().to_msg()
        reports.publish(message)
        names = [f"joint{number}" for number in range(1, 8)]
        joints.publish(JointState(header=message.header, name=["drive_joint"], position=[0.5]))
        joints.publish(JointState(header=message.header, name=names, position=arm.measured))
        if arm.plant["fault"] == Fault.SLOW_REPORTS:
            time.sleep(0.2)

    reports = node.create_publisher(RobotMsg, "/xarm/robot_states", 10)
    joints = node.create_publisher(JointState, "/xarm/joint_states", 10)
    node.create_timer(0.01, report)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
