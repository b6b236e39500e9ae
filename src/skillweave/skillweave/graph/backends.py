"""What stands behind the robot's topics: the twin, the emulators or the real thing."""

import atexit
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from skillweave.graph.node_spec import NodeSpec, Role, task_node
from skillweave.project import Project, find_config
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.discovery import current_domain
from skillweave_core.settings import load_yaml, validate
from skillweave_hw.hardware import Hardware
from skillweave_sim.emulators.plant import create_plant
from skillweave_sim.emulators.xarm import CONTROL_PORT

EMULATOR_START_UP_S = 120


@dataclass(frozen=True)
class Backend:
    """`name` is sim, emulated or real. The address and the port override the hardware file's."""

    name: str = "sim"
    hardware_file: str | None = None
    arm_address: str | None = None
    hand_port: str | None = None

    def hardware(self) -> Hardware:
        return self._hardware(arm={"address": self.arm_address}, hand={"port": self.hand_port})

    def task(self, given: str | None) -> str:
        """For commands that need no task of their own in the twin."""
        if self.name == "real" and not given:
            raise SkillWeaveError(
                "Name your task file. A real robot needs its robot file, with the workspace and "
                "the hand's mount as you measured them."
            )
        return given or "nut"

    def nodes(self, project: Project, seed: int) -> list[NodeSpec]:
        if self.name == "real":
            return self._real(project)
        if self.name not in ("sim", "emulated"):
            raise SkillWeaveError(f"There is no backend {self.name!r}. Use: sim, emulated, real.")
        if self.arm_address or self.hand_port or (self.hardware_file and self.name == "sim"):
            raise SkillWeaveError(f"The {self.name} backend uses no hardware. Add --backend real.")
        if self.name == "sim":
            return [task_node(project, "twin", "skillweave_sim.nodes.twin", seed=seed)]
        return self._emulated(project, seed)

    def _real(self, project: Project) -> list[NodeSpec]:
        hardware = self.hardware()
        if hardware.hand.port is None or not hardware.arm.is_configured:
            raise SkillWeaveError(
                "The real backend needs the arm's address and the hand's port. Give --arm-address "
                "and --hand-port, or a --hardware file that has them."
            )
        if unknown := set(hardware.cameras) - set(project.robot.cameras):
            raise SkillWeaveError(
                f"The hardware file has the cameras {sorted(unknown)}. Name them as the robot file "
                f"does: {list(project.robot.cameras)}."
            )
        settings, module = hardware.model_dump_json(), "skillweave_hw.nodes.camera"
        cameras = [
            task_node(project, f"camera_{name}", module, camera=name, hardware=settings)
            for name in hardware.cameras
        ]
        return [*cameras, _bridge(project, hardware, patience_s=0)]

    def _emulated(self, project: Project, seed: int) -> list[NodeSpec]:
        folder = tempfile.mkdtemp(prefix="skillweave-", dir="/dev/shm")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        create_plant(Path(folder))
        # The report port is fixed, so each domain's emulator takes an address of its own.
        address = f"127.0.{current_domain()}.2"
        # Whatever the hardware file says, a rehearsal reaches the emulators and nothing else.
        hardware = self._hardware(
            arm={"driver": "sdk", "address": address, "port": CONTROL_PORT},
            hand={"port": f"{folder}/hand"},
        )
        if self.hardware_file is None:
            hardware = hardware.model_copy(update={"speed_scale": 1.0})
        return [
            task_node(project, "twin", "skillweave_sim.nodes.plant", seed=seed, plant=folder),
            _emulator("xarm_emulator", "xarm", folder, address),
            _emulator("hand_emulator", "dynamixel", folder),
            _bridge(project, hardware, patience_s=EMULATOR_START_UP_S),
        ]

    def _hardware(self, **changes: dict[str, object]) -> Hardware:
        path = find_config("hardware", self.hardware_file or "default")
        content = load_yaml(path, Hardware).model_dump()
        for section, values in changes.items():
            content[section] |= {key: value for key, value in values.items() if value}
        return validate(content, Hardware, source=f"{path} or on the command line")


def _emulator(name: str, module: str, *arguments: str) -> NodeSpec:
    return NodeSpec(name, f"skillweave_sim.emulators.{module}", {}, arguments, Role.EMULATOR)


def _bridge(project: Project, hardware: Hardware, patience_s: int) -> NodeSpec:
    module, settings = "skillweave_hw.nodes.bridge", hardware.model_dump_json()
    return task_node(project, "bridge", module, hardware=settings, patience_s=patience_s)
