"""Two hosts on one machine: network namespaces joined by a virtual wire. It needs root."""

import subprocess
from contextlib import contextmanager
from uuid import uuid4

ADDRESSES = "10.77.0.1", "10.77.0.2"
WIRE = "wire"


@contextmanager
def two_hosts():
    """For each host, the words that run a command on it. Each command has its own /dev/shm."""
    names = [f"dglkepa{uuid4().hex[:6]}" for _ in ADDRESSES]
    lines = [f"netns add {name}" for name in names]
    lines += [f"link add {WIRE} netns {names[0]} type veth peer name {WIRE} netns {names[1]}"]
    for name, address in zip(names, ADDRESSES, strict=True):
        lines += [f"-n {name} address add {address}/24 dev {WIRE}"]
        lines += [f"-n {name} link set {device} up" for device in (WIRE, "lo")]
    try:
        for line in lines:
            subprocess.run(["ip", *line.split()], check=True)
        own_memory = "sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "sh"
        yield [("ip", "netns", "exec", name, *own_memory) for name in names]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])
