"""From a line's cells to its key, worked out once for each recent visitor."""

# Compiled by mypyc.

from typing import Final

_FEWEST_SLOTS: Final = 16
_MOST_SLOTS: Final = 4096
_LARGEST_KEPT: Final = 2048
