"""How the hosts' supervisors meet and hear of each other, through torch's key-value store."""

import threading
import time
from contextlib import suppress
from datetime import timedelta
from socket import create_connection
from uuid import uuid4

from pydantic import BaseModel, Field
from torch.distributed import TCPStore

from dglkepa.distributed.hosts import Host, listening_socket
from dglkepa.errors import InputError, JobError

_BEAT_SECONDS = 0.25
_LAST_WORDS_SECONDS = 3


class HostStatus(BaseModel):
    """What a supervisor says of its host."""

    terms: str
    """The partition and the number of workers, on which all hosts must agree."""
    token: str = Field(default_factory=lambda: uuid4().hex[:12], pattern="^[0-9a-f]{12}$")
    """The first host's names the job."""
    beat: int = 0
    is_ready: bool = False
    """Whether it has come as far as starting its processes."""
    is_busy: bool = True
    suspect: str | None = None
    """The process to blame if no host is busy."""
    failure: str | None = None
    has_ended: bool = False


class Rendezvous:
    """Tells the other hosts `own`, and keeps theirs in `others`. With one host it does nothing.

    A thread does the talking, so that a dead network never blocks the supervisor.
    """

    def __init__(self, hosts: list[Host], place: int, terms: str, timeout: float) -> None:
        self.hosts, self.place, self.timeout = hosts, place, timeout
        self.own, self.others = HostStatus(terms=terms), dict[int, HostStatus]()
        self._heard = {other: time.monotonic() for other in range(len(hosts)) if other != place}
        self._store: TCPStore | None = None
        self._thread = threading.Thread(target=self._talk, daemon=True)
        self._is_closed = self._is_second = False
        if self._heard:
            if place == 0:
                address, port = hosts[0].address, hosts[0].port + 1
                descriptor = listening_socket(address, port).detach()  # torch's own binds to all
                self._store = TCPStore(
                    address,
                    port,
                    is_master=True,
                    wait_for_workers=False,
                    master_listen_fd=descriptor,
                )
            self._thread.start()

    def name(self, place: int) -> str:
        return f"host {place} ({self.hosts[place].address})"

    def meet(self) -> str:
        """Wait until every host has come, and give a name for the job that all of them share."""
        while len(self.others) < len(self._heard):
            self.check()
            time.sleep(_BEAT_SECONDS)
        self.check()
        return f"dglkepa{self.others.get(0, self.own).token}"

    def check(self) -> None:
        """Raise if another host has failed, disagrees, or has been silent for too long."""
        if self._is_second:
            address, port = self.hosts[0]
            raise InputError(
                f"The port {port + 1} on {address} is busy with a job that already has this host. "
                "Wait for it, or give the hosts other ports in the hosts file."
            )
        for other, news in list(self.others.items()):
            if news.failure:
                raise JobError(news.failure)
            if news.terms != self.own.terms:
                raise InputError(
                    f"The hosts {self.place} and {other} differ in their partition folder or in "
                    "--workers. Copy one folder to all, and give all the same command."
                )
        for other, heard in self._heard.items():
            last = self.others.get(other)
            if time.monotonic() - heard > self.timeout and not (last and last.has_ended):
                what = "has not come in" if last is None else "has been silent for"
                raise JobError(
                    f"The {self.name(other)} {what} {self.timeout:g} s. Check that its command "
                    f"runs, and that all hosts reach port {self.hosts[0].port + 1} of the first."
                )

    def close(self, failure: str | None) -> None:
        """Say how it ended. The first host holds the store, so it waits until all have heard."""
        self.own.failure, self.own.has_ended = failure, True
        deadline = time.monotonic() + _LAST_WORDS_SECONDS
        heard_by = self.own.beat + 3
        while self.others and self._thread.is_alive() and time.monotonic() < deadline:
            all_ended = all(news.has_ended for news in list(self.others.values()))
            if self.own.beat >= heard_by and (self.place or all_ended):
                break
            time.sleep(_BEAT_SECONDS / 5)
        self._is_closed = True
        if self._thread.is_alive():
            self._thread.join(2 * _BEAT_SECONDS)
        self._store = None

    def _talk(self) -> None:
        with suppress(RuntimeError):  # a lost store shows as silence
            store = self._store or self._reach_first_host()
            # Whatever a second comer said, a running job would take for its own host's word.
            self._is_second = store is not None and store.add(f"claims {self.place}", 1) > 1
            while store is not None and not (self._is_closed or self._is_second):
                self.own.beat += 1
                store.set(f"news {self.place}", self.own.model_dump_json())
                for other in self._heard:
                    if store.check([f"news {other}"]):
                        news = HostStatus.model_validate_json(store.get(f"news {other}"))
                        if news != self.others.get(other):
                            self.others[other], self._heard[other] = news, time.monotonic()
                time.sleep(_BEAT_SECONDS)

    def _reach_first_host(self) -> TCPStore | None:
        address, port = self.hosts[0].address, self.hosts[0].port + 1
        while not self._is_closed:
            try:
                create_connection((address, port), 1).close()  # torch would log every refusal
                return TCPStore(address, port, timeout=timedelta(seconds=self.timeout))
            except OSError:
                time.sleep(_BEAT_SECONDS)
        return None
