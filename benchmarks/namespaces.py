"""Several hosts on one machine: network namespaces joined by a virtual switch. It needs root."""

import subprocess
from contextlib import contextmanager
from uuid import uuid4

WIRE = "wire"


def addresses(count):
    return [f"10.77.0.{number + 1}" for number in range(count)]


@contextmanager
def simulated_hosts(count):
    """For each host, the words that run a command on it. Each command has its own /dev/shm."""
    switch, *hosts = names = [f"dglkepa{uuid4().hex[:6]}" for _ in range(count + 1)]
    lines = [f"netns add {name}" for name in names]
    lines += [f"-n {switch} link add switch up type bridge"]
    for name, address in zip(hosts, addresses(count), strict=True):
        lines += [f"link add {WIRE} netns {name} type veth peer name {name} netns {switch}"]
        lines += [f"-n {switch} link set {name} master switch up"]
        lines += [f"-n {name} address add {address}/24 dev {WIRE}"]
        lines += [f"-n {name} link set {device} up" for device in (WIRE, "lo")]
    try:
        for line in lines:
            subprocess.run(["ip", *line.split()], check=True)
        own_memory = "sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "sh"
        yield [("ip", "netns", "exec", name, *own_memory) for name in hosts]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])
