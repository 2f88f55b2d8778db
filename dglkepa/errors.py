"""The errors that a user can mend."""


class InputError(ValueError):
    """A file, name or setting is wrong. The message says which, and what to do."""


class UnknownNameError(InputError):
    """An entity or relation is not in the graph."""


class JobError(RuntimeError):
    """A distributed job ended because a process or a host did. The message names it."""


class LostPeerError(ConnectionError):
    """A worker's link to another broke."""
