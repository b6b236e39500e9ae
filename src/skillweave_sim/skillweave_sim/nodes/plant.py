"""The emulated backend's physics and cameras. Joints reach the graph through the bridge."""

from pathlib import Path

from skillweave_msgs.srv import InjectFault

from skillweave_core.messages import Message
from skillweave_core.ros import names
from skillweave_core.ros.node import run_node
from skillweave_sim.emulators.physics import PlantPhysics
from skillweave_sim.emulators.plant import Fault, open_plant
from skillweave_sim.nodes.world import WorldNode
from skillweave_sim.twin import SERVO_STEPS_PER_TICK


class PlantNode(WorldNode):
    def __init__(self) -> None:
        super().__init__()
        self._plant = open_plant(Path(self.setting("plant", str)))
        self._physics = PlantPhysics(self.twin, self._plant)
        self._steps_since_image = 0
        self.create_service(InjectFault, names.INJECT_FAULT, self._inject)
        self.keep_time(self.twin.servo_period)

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            self._physics.step(led=self.guide.act(is_guided=bool(self._plant["is_teaching"])))
        self._steps_since_image += steps
        if self._steps_since_image >= SERVO_STEPS_PER_TICK:
            self._steps_since_image %= SERVO_STEPS_PER_TICK
            self.twin.update_poses()
            images = self.images()
            if self._plant["fault"] == Fault.FROZEN_CAMERA:
                images.popitem()
            self.publish(images)

    def after_reset(self) -> None:
        self._physics.restart()

    def _inject(self, request: Message, response: Message) -> Message:
        faults = {fault.name.lower(): fault for fault in Fault}
        if request.fault.lower() in faults:
            self._plant["fault"] = faults[request.fault.lower()]
            response.message = f"The emulated fault is now: {request.fault}"
        else:
            response.code, response.message = response.UNKNOWN_FAULT, f"Choose from {list(faults)}."
        return response


def main() -> None:
    run_node(PlantNode)


if __name__ == "__main__":
    main()
