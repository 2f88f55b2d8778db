"""Where `fit` saves, so that no finished run gives way to an unfinished one."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from dglkepa.api.saving import KIND, RunState, write_state
from dglkepa.errors import InputError
from dglkepa.storage.folder import MANIFEST, claimed

REPLACEMENT = "unfinished-replacement"
"""Within a run's folder: the checkpoints of the run that is to replace it."""


@dataclass
class Destination:
    folder: Path | None = None
    checkpoints: Path | None = None
    """`folder`, or the replacement's folder within it."""
    resumed: Path | None = None
    """The run to go on with, if there is one."""

    def spare_the_run(self) -> None:
        """Leave the run in `folder` as it is until the new one is finished."""
        self.checkpoints = self.folder and self.folder / REPLACEMENT

    def finish(self, state: RunState, is_saved: bool, interrupted: bool) -> Path | None:
        """Save the run, unless its last checkpoint is all of it, and give its folder."""
        if self.folder is None or self.checkpoints is None:
            return None
        progress = state.checkpoint.progress
        lacks_refit = progress.refit and state.final_model is None
        is_finished = not (interrupted or lacks_refit or progress.ending == "diverged")
        if is_finished and self.checkpoints != self.folder:
            replace_run(self.folder, state)
            return self.folder.resolve()
        if not is_saved:
            write_state(self.checkpoints, state)
        return self.checkpoints.resolve()


@contextmanager
def destination(
    out: str | PathLike[str] | None, overwrite: bool, resume: bool
) -> Iterator[Destination]:
    """Lock `out` and check that it can take the run."""
    if resume and (out is None or overwrite):
        raise InputError("--resume needs the run's folder as --out, and rules out --overwrite.")
    if out is None:
        yield Destination()
        return
    folder = Path(out).expanduser()
    with claimed_for_run(folder, overwrite or resume):
        found = Destination(folder, folder)
        if (folder / MANIFEST).exists():
            if overwrite or (folder / REPLACEMENT / MANIFEST).exists():
                found.spare_the_run()
            if resume:
                found.resumed = found.checkpoints
        yield found


def claimed_for_run(folder: Path, overwrite: bool) -> AbstractContextManager[None]:
    refusal = (
        "a run. Choose another folder, or pass --overwrite to replace it or --resume to go on "
        "with it."
    )
    return claimed(folder, KIND, None if overwrite else refusal)


def replace_run(folder: Path, state: RunState) -> None:
    """Save `state` in `folder`, whose unfinished replacement is then out of date."""
    write_state(folder, state)
    shutil.rmtree(folder / REPLACEMENT, ignore_errors=True)
