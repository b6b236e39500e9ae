#!/usr/bin/env bash
# Makes .venv: on top of a sourced ROS 2 if there is one, and with ROS 2 from wheels otherwise.
# With the argument `demo`, it installs only what running the twin needs.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "error: $*" >&2; exit 1; }
python_can() { "$python" -c "$1" 2>/dev/null; }

# A sourced ROS 2 is built for the system's Python.
tested=python$(cat .python-version)
if [ -n "${PYTHON:-}" ]; then python=$PYTHON
elif [ -n "${ROS_DISTRO:-}" ]; then python=/usr/bin/python3
elif "$tested" -c '' 2>/dev/null; then python=$tested
else python=python3
fi
python_can 'import sys; sys.exit(not (3, 12) <= sys.version_info[:2] <= (3, 14))' ||
    fail "SkillWeave needs Python 3.12 to 3.14, as rclpy and ONNX Runtime have no later builds." \
        "Install $tested, or name one: PYTHON=/path/to/python make demo"

missing=()
versioned=$("$python" -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
command -v c++ >/dev/null || missing+=(build-essential)
command -v cmake >/dev/null || missing+=(cmake)
python_can 'import ensurepip' || missing+=("$versioned-venv")
python_can 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")' ||
    missing+=("$versioned-dev")
python_can 'from ctypes import CDLL; CDLL("libEGL.so.1"); CDLL("libOpenGL.so.0")' ||
    missing+=(libegl1 libopengl0 libgl1-mesa-dri)
[ ${#missing[@]} -eq 0 ] ||
    fail "System packages are missing. Install them: sudo apt-get install ${missing[*]}"

if [ -n "${ROS_DISTRO:-}" ]; then
    [ "$ROS_DISTRO" = jazzy ] ||
        fail "ROS 2 $ROS_DISTRO is sourced, but SkillWeave needs Jazzy. Use a shell without it."
    python_can 'import rclpy' ||
        fail "$python cannot import rclpy. Name the one of ROS 2: PYTHON=/path/to/python make demo"
    ros=sourced extras=twin venv_options=(--system-site-packages)
else
    [ "$(uname -m)" = x86_64 ] ||
        fail "The ROS 2 wheels are for x86-64 only. Install ROS 2 Jazzy, and source it."
    ros=wheels extras=ros,twin venv_options=()
fi

# The wheels must never lie over a sourced ROS 2, so a change between the two starts afresh.
kind="$ros $versioned $PWD"
if [ "$(cat .venv/kind 2>/dev/null)" != "$kind" ]; then
    "$python" -m venv --clear "${venv_options[@]}" .venv
    touch .venv/COLCON_IGNORE
    echo "$kind" > .venv/kind
fi
install() { .venv/bin/python -m pip install --quiet --constraint constraints.txt "$@"; }
wanted=$(cat pyproject.toml constraints.txt | sha256sum)
is_installed() { [ "$(cat ".venv/installed-$1" 2>/dev/null)" = "$wanted" ]; }
if is_installed all; then :
elif [ "${1:-}" != demo ]; then
    echo "Installing into .venv (about 7 GB, most of it PyTorch). This takes a few minutes." >&2
    install --editable ".[$extras,train,teleop,label,export,benchmarks,dev]"
    install --no-deps gym-pusht  # its own choice of OpenCV would overwrite ours
    echo "$wanted" > .venv/installed-all
elif ! is_installed demo; then
    echo "Installing into .venv (about 1 GB). This takes a few minutes." >&2
    install --editable ".[$extras]"
    echo "$wanted" > .venv/installed-demo
fi
.venv/bin/skillweave env >/dev/null  # builds the interfaces if they have changed
