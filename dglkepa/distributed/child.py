"""What a server and a worker do first and last."""

import os
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from dglkepa.distributed.job import LOST_A_PEER, Job
from dglkepa.errors import InputError, LostPeerError


def run_child(work: Callable[[Job, int], None]) -> NoReturn:
    """Call `work` with the job and the worker's number on this host, from the command line."""
    job, worker = Job.read(Path(sys.argv[1])), int(sys.argv[2])
    threading.Thread(target=_end_with_the_supervisor, args=(job,), daemon=True).start()
    code = 0
    try:
        work(job, worker)
    except (InputError, OSError) as error:
        sys.stderr.write(f"\n{error}\n")
        code = LOST_A_PEER if isinstance(error, LostPeerError) else 2
    except Exception:
        traceback.print_exc()
        code = 1
    sys.stderr.flush()
    os._exit(code)  # DGL's own exit waits for peers, which may be gone


def _end_with_the_supervisor(job: Job) -> None:
    """The supervisor holds standard input open for as long as it lives."""
    os.read(0, 1)
    job.remove()
    os._exit(1)
