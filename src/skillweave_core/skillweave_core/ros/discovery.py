"""Keeping the graph on this computer, and to itself."""

import os
import socket
import sys
from ipaddress import IPv4Address
from pathlib import Path

from skillweave_core.claims import claim
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.namespace import current_namespace
from skillweave_core.ros.shared_memory import remove_dead_files

MAX_DOMAIN = 232
MIDDLEWARE_VARIABLE = "SKILLWEAVE_MIDDLEWARE"
OPEN_WARNING = (
    f"{MIDDLEWARE_VARIABLE} is own: whoever this shell's ROS 2 settings let into the domain can "
    "see the cameras and move the robot."
)
USUAL_PORT_OFFSET, DATA_PORTS = 11, 2000
# These replace the shell's values, since sourcing ROS 2 opens discovery to the subnet. The range
# LOCALHOST would still listen on every interface; SYSTEM_DEFAULT leaves the profile in charge.
LOOPBACK_ENVIRONMENT = {
    "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).with_name("loopback.xml")),
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    "ROS_DISCOVERY_SERVER": "",
    "ROS_STATIC_PEERS": "",
    "SKILLWEAVE_DATA_PORT_OFFSET": str(USUAL_PORT_OFFSET),
}
# Too lossy for images, but no other node can hold it up.
SOCKETS_ONLY_ENVIRONMENT = LOOPBACK_ENVIRONMENT | {
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).with_name("sockets_only.xml"))
}


def keeps_own_middleware() -> bool:
    """Whether the shell's middleware and discovery hold, in place of our loopback profile."""
    chosen = os.environ.get(MIDDLEWARE_VARIABLE, "").strip().lower() or "loopback"
    if chosen not in ("loopback", "own"):
        raise SkillWeaveError(f"{MIDDLEWARE_VARIABLE} is {chosen!r}. Set it to loopback or own.")
    return chosen == "own"


def fresh_port_environment() -> dict[str, str]:
    """What gives this process a data port that no killed one is likely to have had.

    Fast DDS 2.14 may write for ever into the shared memory of a port's dead owner, and so never
    reach its next one. Odd offsets keep clear of every domain's discovery ports.
    """
    room = min(DATA_PORTS, 1 + 125 * max(0, MAX_DOMAIN - 1 - current_domain()))
    return {"SKILLWEAVE_DATA_PORT_OFFSET": str(USUAL_PORT_OFFSET + 2 * (os.getpid() % room))}


def peer_environment(peer: str) -> dict[str, str]:
    """What opens a node to the network on which this other computer is."""
    if keeps_own_middleware():
        raise SkillWeaveError(f"A peer needs our middleware settings. Unset {MIDDLEWARE_VARIABLE}.")
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((str(IPv4Address(peer)), 1))  # only picks a route, and sends nothing
            own = probe.getsockname()[0]
    except (ValueError, OSError) as error:
        raise SkillWeaveError(
            f"Cannot use {peer!r} as a peer: {error}. Give the other computer's IPv4 address, and "
            "check the link to it."
        ) from error
    return LOOPBACK_ENVIRONMENT | {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).with_name("peer.xml")),
        "SKILLWEAVE_OWN_ADDRESS": own,
        "SKILLWEAVE_PEER_ADDRESS": peer,
    }


def current_domain() -> int:
    domain = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not (domain.isdecimal() and int(domain) <= MAX_DOMAIN):
        raise SkillWeaveError(f"ROS_DOMAIN_ID is {domain!r}. Set it from 0 to {MAX_DOMAIN}.")
    return int(domain)


def local_address(purpose: str) -> str:
    """Of a socket on this computer, for the graph in this domain and namespace."""
    return f"\0skillweave-{purpose}-{current_domain()}{current_namespace()}"


def claim_namespace() -> socket.socket:
    """Hold this domain's namespace until the returned socket closes, however the process ends.

    Two graphs in one would command each other's robot.
    """
    holder = claim(
        local_address("graph"),
        f"A SkillWeave graph is already running in ROS domain {current_domain()}, namespace "
        f"{current_namespace()}. Stop it, or choose another --namespace or ROS_DOMAIN_ID.",
    )
    remove_dead_files()
    if keeps_own_middleware():
        print(f"Warning: {OPEN_WARNING}", file=sys.stderr)
    return holder
