"""What the library is doing, for those who wait. The command line shows it."""

import logging

log = logging.getLogger("dglkepa")
