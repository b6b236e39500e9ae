"""What stands behind the robot's topics: the twin, the emulators or the real thing."""

import atexit
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from skillweave.graph.node_spec import NodeSpec, Role, task_node
from skillweave.project import Project, find_config
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import require_extras
from skillweave_core.ros.discovery import current_domain
from skillweave_core.ros.namespace import namespace_number
from skillweave_core.settings import load_yaml, validate
from skillweave_hw.device import device_names
from skillweave_hw.hardware import Hardware, LeapSettings, OwnDriver, XarmSettings
from skillweave_sim.emulators.plant import create_plant
from skillweave_sim.emulators.xarm import CONTROL_PORT

EMULATOR_START_UP_S = 120
# For each device, the option that says where a shipped driver finds it, and the key that it sets.
OPTIONS = {"arm": ("--arm-address", "address"), "hand": ("--hand-port", "port")}


@dataclass(frozen=True)
class Backend:
    """`name` is sim, emulated or real. The address and the port override the hardware file's."""

    name: str = "sim"
    hardware_file: str | None = None
    arm_address: str | None = None
    hand_port: str | None = None

    def hardware(self) -> Hardware:
        path = find_config("hardware", self.hardware_file or "default")
        hardware = load_yaml(path, Hardware)
        content = hardware.model_dump()
        for name, value in (("arm", self.arm_address), ("hand", self.hand_port)):
            (option, key), section = OPTIONS[name], hardware.drivers.get(name)
            if isinstance(section, OwnDriver):
                content[name]["beside"] = path
            if value and (section is None or isinstance(section, OwnDriver)):
                raise SkillWeaveError(
                    f"{option} is for the shipped drivers, and {path} has none for the {name}. "
                    "Leave it out."
                )
            if value:
                content[name][key] = value
        return validate(content, Hardware, source=f"{path} or on the command line")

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
        require_extras("The twin", "twin")
        if self.name == "sim":
            return [task_node(project, "twin", "skillweave_sim.nodes.twin", seed=seed)]
        return self._emulated(project, seed)

    def _real(self, project: Project) -> list[NodeSpec]:
        hardware = self.hardware()
        hardware.require_fit(project.robot)
        for name in device_names(project.robot):
            if not hardware.drivers[name].is_configured:
                option, key = OPTIONS[name]
                raise SkillWeaveError(
                    f"The real backend needs the {name}'s {key}. Give {option}, or a --hardware "
                    "file that has it."
                )
        if self.hardware_file is None and not project.robot.has_hand:
            raise SkillWeaveError(
                "The default payload is a LEAP Hand's, and this robot has no hand. Give a "
                "--hardware file with its own."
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
        # The report port is fixed, so each graph's emulator takes an address of its own.
        high, low = divmod(namespace_number() % (256 * 250), 250)
        address = f"127.{high}.{current_domain()}.{2 + low}"
        hardware = self._rehearsal(project, address, hand_port=f"{folder}/hand")
        return [
            task_node(project, "twin", "skillweave_sim.nodes.plant", seed=seed, plant=folder),
            _emulator("xarm_emulator", "xarm", folder, address),
            _emulator("hand_emulator", "dynamixel", folder),
            _bridge(project, hardware, patience_s=EMULATOR_START_UP_S),
        ]

    def _rehearsal(self, project: Project, arm_address: str, hand_port: str) -> Hardware:
        """The real robot's settings, but whatever they say, only the emulators are reached."""
        hardware, default = self.hardware(), Backend().hardware()
        hardware.require_fit(project.robot)
        arm = hardware.arm if isinstance(hardware.arm, XarmSettings) else default.arm
        hand = hardware.hand if isinstance(hardware.hand, LeapSettings) else default.hand
        content = hardware.model_copy(update={"arm": arm, "hand": hand}).model_dump()
        content["arm"] |= {"driver": "sdk", "address": arm_address, "port": CONTROL_PORT}
        content["hand"] |= {"port": hand_port}
        return Hardware.model_validate(content)


def _emulator(name: str, module: str, *arguments: str) -> NodeSpec:
    return NodeSpec(name, f"skillweave_sim.emulators.{module}", {}, arguments, Role.EMULATOR)


def _bridge(project: Project, hardware: Hardware, patience_s: int) -> NodeSpec:
    module, settings = "skillweave_hw.nodes.bridge", hardware.model_dump_json()
    return task_node(project, "bridge", module, hardware=settings, patience_s=patience_s)
