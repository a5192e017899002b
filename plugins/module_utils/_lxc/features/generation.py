"""The `generation` option: a number above the recorded number has the rootfs created anew."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator, Mapping, NamedTuple, Optional

from ..._formats.lxc_config import LxcConfig
from ..._host.places import Place
from ..host_facts import HostFacts
from ..model import WITH_STATE, Actual, Settings, Wanted
from ..plan_facts import CreationFacts, Facts
from ..values import whole_number
from .base import Feature, Part

if TYPE_CHECKING:
    from ..data import Data


class RebuildFacts(NamedTuple):
    """What the rebuild of a container depends on. plan/rebuild.py has the rules."""

    creation: CreationFacts
    data: Data  # of today
    rootfs: tuple[Place, ...] = ()
    users: tuple[str, ...] = ()  # the other containers that use files in the rootfs
    sources_within: tuple[str, ...] = ()  # the sources of the container's own mounts that lie in the rootfs
    mounted_within: tuple[str, ...] = ()  # the host's mount points there


class Generation(Feature[Optional[int]]):
    """observe/facts.py gives it its `RebuildFacts`, if the container is to be rebuilt."""

    options = {"generation": {"type": "int"}}
    carried_fields = {"generation": WITH_STATE}

    def parse(self, options: Mapping[str, Any]) -> int | None:
        given = options.get("generation")
        return None if given is None else whole_number(given, option="generation", lowest=1)

    def is_due(self, wanted: Wanted, actual: Actual) -> bool:
        return not actual.new and (self.wanted(wanted) or 1) > actual.record.generation

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        named, recorded = self.wanted(wanted), actual.record.generation
        if named is None or named == recorded:
            return settings
        if actual.new and not wanted.source.restore_from:
            return settings.with_record(generation=named)
        if named < recorded:
            return settings.with_warnings(
                f"generation is {named}, and the container has generation {recorded}; the container is unchanged. "
                f"Set generation: {recorded}, or go back by restoring a snapshot"
            )
        if actual.new:
            return settings.with_warnings(
                f"the backup has generation {recorded}, so a later run without restore_from rebuilds the container; "
                f"set generation: {recorded} to keep the restored rootfs"
            )
        return settings

    def diff_notes(self, actual: Actual) -> Iterator[str]:
        if actual.record.generation > 1:
            yield f"generation: {actual.record.generation}"

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        return {"generation": actual.record.generation}

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        if actual.record.generation > 1:
            yield Part(self.describe(actual, host))


GENERATION = Generation()
