"""The hosts of a job, and this machine's place among them."""

import socket
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple

import psutil

from dglkepa.errors import InputError

DEFAULT_PORT = 30050
LOOPBACK = "127.0.0.1"


class Host(NamedTuple):
    address: str
    port: int
    """Its server's. On the first host, the next port is where the hosts meet."""


def read_hosts(path: Path) -> list[Host]:
    """A line for each host: an IPv4 address or a name, and perhaps a port. `#` starts a comment."""
    hosts: list[Host] = []
    lines = path.expanduser().read_text("utf-8-sig", "replace").splitlines()
    for number, line in enumerate(lines, 1):
        if fields := line.partition("#")[0].split():
            hosts.append(_host(fields, f"{path}, line {number}"))
            if hosts[-1].address in [host.address for host in hosts[:-1]]:
                raise InputError(
                    f"{path}, line {number}: two partitions on one address, {hosts[-1].address}. "
                    "DGL would mix up their edges. Give each partition its own host, or use "
                    "--workers on one."
                )
    if not hosts:
        raise InputError(f"{path} lists no host.")
    for place, host in enumerate(hosts):
        if len(hosts) > 1 and IPv4Address(host.address).is_loopback:
            raise InputError(
                f"Host {place} of {path} is the loopback address {host.address} here, which the "
                "others cannot reach. List its address on their network, in place of any name."
            )
    return hosts


def _host(fields: list[str], where: str) -> Host:
    name, port, *rest = (*fields, str(DEFAULT_PORT))[: max(2, len(fields))]
    if rest or ":" in name or not (port.isdecimal() and 1 <= int(port) < 65535):
        raise InputError(f"{where}: write an address and perhaps a port, as in '10.0.0.1 30050'.")
    try:
        address = socket.gethostbyname(name)
    except (OSError, ValueError):
        raise InputError(f"{where}: the name {name!r} has no IPv4 address.") from None
    if IPv4Address(address).is_unspecified or IPv4Address(address).is_multicast:
        raise InputError(f"{where}: {address} is not the address of one host.")
    return Host(address, int(port))


def interfaces() -> dict[str, str]:
    """This machine's network interfaces, by their first IPv4 address: the one that DGL sees."""
    found = {}
    for name, addresses in psutil.net_if_addrs().items():
        if own := [each.address for each in addresses if each.family == socket.AF_INET]:
            found[own[0]] = name
    return found


def own_place(hosts: list[Host]) -> int:
    """Which of `hosts` this machine is."""
    own = interfaces()
    places = [place for place, host in enumerate(hosts) if host.address in own]
    if not places:
        raise InputError(f"No listed host is this machine, whose addresses are {', '.join(own)}.")
    if len(places) > 1:
        both = " and ".join(hosts[place].address for place in places)
        raise InputError(f"Two partitions on one machine: {both} are both its addresses.")
    return places[0]


def listening_socket(address: str, port: int) -> socket.socket:
    """On that address alone. Port 0 takes a free one."""
    try:
        return socket.create_server((address, port))
    except OSError as error:
        raise InputError(
            f"The port {port} on {address} is busy or cannot be used ({error.strerror}). Give the "
            "host another in the hosts file."
        ) from None


def free_port(address: str) -> int:
    with listening_socket(address, 0) as probe:
        return probe.getsockname()[1]
