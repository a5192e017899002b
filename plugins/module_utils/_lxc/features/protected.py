"""The `protected` option: a container that refuses removal and a rebuild."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Optional

from ..._formats.lxc_config import LxcConfig
from ..errors import ContainerError
from ..host_facts import HostFacts
from ..model import NOT_REVERTED, Actual, Settings, Wanted
from ..plan_facts import Facts
from .base import Feature, Part


class Protected(Feature[Optional[bool]]):
    options = {"protected": {"type": "bool"}}
    carried_fields = {"protected": NOT_REVERTED}

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        protected = self.wanted(wanted)
        return settings if protected is None else settings.with_record(protected=protected)

    def protects(self, wanted: Wanted, actual: Actual) -> bool:
        protected = self.wanted(wanted)
        return actual.record.protected if protected is None else protected

    def check_removal(self, wanted: Wanted, actual: Actual) -> None:
        if self.protects(wanted, actual):
            raise ContainerError("the container is protected; set protected: false to remove it")

    def diff_notes(self, actual: Actual) -> Iterator[str]:
        if actual.record.protected:
            yield "protected"

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        return {"protected": actual.record.protected}

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        if actual.record.protected:
            yield Part({"protected": True})


PROTECTED = Protected()
