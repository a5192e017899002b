"""Decides how many passes come before a freeze, and explains a freeze that took too long."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from ...._host.errors import option_name
from ...storage.mirror import Cost
from ...storage.room import MEGABYTE

MAX_FREEZE = 5.0
_MOST_PASSES = 10


@dataclass
class FreezeBudget:
    max_freeze: float = MAX_FREEZE
    costs: Sequence[Cost] = ()  # of the pass during the freeze

    def needs_another_pass(self, durations: Sequence[float]) -> bool:
        """`durations` are the seconds of the passes so far. The first pass copies everything."""
        if len(durations) < 2:
            return True
        # Half, as the next pass may find more, and the thaw takes time too.
        if durations[-1] <= self.max_freeze / 2 or len(durations) >= _MOST_PASSES:
            return False
        # A file that is written all the time takes as long in every pass.
        return len(durations) < 3 or min(durations[-2:]) < 0.8 * min(durations[:-2])

    def warnings(self, frozen: float) -> list[str]:
        if frozen <= self.max_freeze:
            return []
        option, culprits = option_name("max_freeze"), ", ".join(map(_described, self._culprits()))
        blame = f" The time went to {culprits}." if culprits else ""
        return [
            f"the container was frozen for {frozen:.2f} s, and {option} is {self.max_freeze:g} s.{blame} A rootfs on "
            "btrfs or LVM needs no copy during the freeze, and on XFS or btrfs a large file is copied at once within "
            f"its file system. Move the files to such storage, or raise {option}"
        ]

    def _culprits(self) -> list[Cost]:
        """The innermost files and directories that each took a tenth of the pass; the three slowest."""
        longest = max((cost.seconds for cost in self.costs), default=0)
        slow = [cost for cost in self.costs if cost.seconds >= longest / 10]
        inner = [cost for cost in slow if not _is_explained(cost, slow)]
        return sorted(inner, key=lambda cost: -cost.seconds)[:3]


def _is_explained(directory: Cost, slow: Sequence[Cost]) -> bool:
    """Whether the slow entries of a directory took most of its time."""
    children = [cost for cost in slow if cost.path and cost.path.rpartition("/")[0] == directory.path]
    return sum(cost.seconds for cost in children) > directory.seconds / 2


def _described(cost: Cost) -> str:
    files = f"{cost.files:,} files checked, " if cost.files else ""
    return f"{cost.path or '/'!r} ({files}{cost.size // MEGABYTE:,} MB copied)"
