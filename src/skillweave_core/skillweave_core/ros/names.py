"""The names of SkillWeave's own interfaces. A robot's topics are in its robot file."""

EXECUTE_TASK = "/execute_task"
TAKE_OVER = "/take_over"
TASK_STATUS = "/task_status"
STEERING_STATE = "/steering_state"
ROBOT_STATUS = "/robot/status"
COMMAND_ROBOT = "/robot/command"
START_ROLLOUT = "/start_rollout"
INJECT_FAULT = "/twin/inject_fault"
RESET_TWIN = "/twin/reset"
JUDGE_SUBTASK = "/twin/judge"
LEAD_TWIN = "/twin/lead"
RECORD = "/recorder/command"
RECORDER_STATUS = "/recorder/status"
JOY = "/joy"
JOG = "/teleop/jog"
HAND_LANDMARKS = "/teleop/hand_landmarks"
COMMAND_TELEOP = "/teleop/command"
TELEOP_STATUS = "/teleop/status"


def plan_service(subtask: str) -> str:
    return f"/policies/{subtask}/plan"
