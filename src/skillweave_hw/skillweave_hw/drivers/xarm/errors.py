"""The control box's error numbers in words."""

SERVO_ERRORS = range(10, 18)
ERRORS = {
    1: "the emergency stop button is pressed",
    2: "the emergency stop input is active",
    3: "the enabling switch made an emergency stop",
    10: "a servo has a fault",
    **{10 + joint: f"the servo of joint {joint} has a fault" for joint in range(1, 8)},
    19: "it cannot talk to the end effector",
    21: "a kinematics error",
    22: "it would collide with itself",
    23: "a joint is at its limit",
    24: "a joint is over its speed limit",
    25: "planning failed",
    28: "it cannot talk to the end effector",
    30: "its measured speed is too high",
    31: "a collision, or a wrong payload",
    35: "it reached its safety boundary",
    37: "abnormal motion in teach mode, which a wrong payload causes",
    38: "an abnormal joint angle",
    60: "the tool is over its speed limit",
}


def in_words(error: int) -> str:
    return f"The arm reports error C{error}: {ERRORS.get(error, 'see the xArm manual')}."
