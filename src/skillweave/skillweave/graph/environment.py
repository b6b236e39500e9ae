"""The environment that nodes run in, with `skillweave_msgs` built if no workspace provides it."""

import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from skillweave.project import SHIPPED
from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import install_command
from skillweave_core.ros.discovery import LOOPBACK_ENVIRONMENT, keeps_own_middleware

INTERFACES = SHIPPED / "interfaces"
NODE_ENVIRONMENT = {
    # Importing MuJoCo would start a process to probe GLFW, which outlives a node that is stopped.
    "MUJOCO_GL": "off",
    # A graph has more processes than a small computer has cores, and idle pool threads spin.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}


def ros_environment() -> dict[str, str]:
    """The variables with which a process can join the graph and import its interfaces."""
    if importlib.util.find_spec("rclpy") is None:
        raise SkillWeaveError(
            "ROS 2 is missing. Source your ROS 2 Jazzy install or, on a computer without one, run: "
            + install_command("ros")
        )
    middleware = {} if keeps_own_middleware() else LOOPBACK_ENVIRONMENT
    variables = {**middleware, "AMENT_PREFIX_PATH": _ament_path()}
    if importlib.util.find_spec("skillweave_msgs") is None:
        prefix = _built_interfaces()
        package = next(prefix.glob("**/skillweave_msgs/action/__init__.py")).parents[2]
        variables["AMENT_PREFIX_PATH"] = os.pathsep.join([str(prefix), _ament_path()])
        variables["PYTHONPATH"] = _prepended("PYTHONPATH", package)
        variables["LD_LIBRARY_PATH"] = _prepended("LD_LIBRARY_PATH", prefix / "lib")
    return variables


def _ament_path() -> str:
    """The sourced workspaces, or else this virtual environment, where the wheels put ROS 2."""
    return os.environ.get("AMENT_PREFIX_PATH") or sys.prefix


def _prepended(variable: str, folder: Path) -> str:
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def _built_interfaces() -> Path:
    digest = hashlib.sha256(f"{sys.prefix} {sys.version} {_ament_path()}".encode())
    for path in sorted(INTERFACES.rglob("*.*")):
        digest.update(path.name.encode() + path.read_bytes())
    prefix = user_cache_path("skillweave", ensure_exists=True) / f"msgs-{digest.hexdigest()[:16]}"
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            build_interfaces(INTERFACES, prefix)
            (prefix / "complete").touch()
    return prefix


def build_interfaces(package: Path, prefix: Path) -> None:
    """Build a rosidl package, and install it under `prefix`."""
    path = _prepended("PATH", Path(sysconfig.get_path("scripts")))
    if not all(shutil.which(tool, path=path) for tool in ("cmake", "make", "c++")):
        raise SkillWeaveError(
            "Building the ROS 2 interfaces needs CMake and a compiler. Install them: "
            "sudo apt-get install cmake build-essential python3-dev"
        )
    print("Building the ROS 2 interfaces, once...", file=sys.stderr)
    found_in = {
        "PATH": path,
        "AMENT_PREFIX_PATH": _ament_path(),
        "CMAKE_PREFIX_PATH": _ament_path(),
    }
    options = [f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython3_EXECUTABLE={sys.executable}"]
    jobs = str(len(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory() as build:
        for command in (
            ["cmake", "-S", str(package), "-B", build, "-DBUILD_TESTING=OFF", *options],
            ["cmake", "--build", build, "--target", "install", "--parallel", jobs],
        ):
            step = subprocess.run(
                command, env=os.environ | found_in, capture_output=True, text=True
            )
            if step.returncode:
                output = (step.stdout + step.stderr)[-3000:]
                raise SkillWeaveError(
                    f"Building the ROS 2 interfaces failed:\n{output}\n"
                    "Check that the Python headers are installed: sudo apt-get install python3-dev"
                )
