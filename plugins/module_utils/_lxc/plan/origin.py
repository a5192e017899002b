"""Warns where the options that apply only at creation do not have the expected effect."""

from __future__ import annotations

import posixpath
import re
from typing import Iterator

from ..features.convert import CONVERT, id_difference
from ..features.generation import GENERATION
from ..features.rename import RENAMED_FROM
from ..host_facts import HostFacts
from ..ids import IdMap
from ..model import Actual, Wanted
from ..storage.kinds import storage_of

_TEMPLATE = re.compile(r"^# Template used to create this container: (.+?)\s*$", re.MULTILINE)


def creation_warnings(wanted: Wanted) -> Iterator[str]:
    yield from wanted.source.unused
    if former := RENAMED_FROM.wanted(wanted):
        yield (
            f"renamed_from: neither {former} nor {wanted.name} exists, so {wanted.name} is created as a new container; "
            "check the spelling"
        )


def source_differences(wanted: Wanted, actual: Actual, host: HostFacts) -> Iterator[str]:
    """The known differences between an existing container and the container that the task would create."""
    source, config = wanted.source, actual.config
    if config is None or actual.new:
        return
    storage, created_by = storage_of(config), _TEMPLATE.search(config.text) if source.template else None
    differences = []
    rebuilds = GENERATION.is_due(wanted, actual)
    if created_by and not rebuilds and _template_name(created_by.group(1)) != _template_name(source.template):
        differences.append(("template", f"was created by {_template_name(created_by.group(1))}"))
    if source.storage.kind and storage.names and source.storage.kind not in storage.names and not source.snapshot:
        differences.append(("backing_store", f"is on {storage.names[0]}"))
    if source.storage.directory not in ("", posixpath.normpath(storage.path or "/")):
        differences.append(("directory", f"has its rootfs in {storage.path}"))
    for option, fact in differences:
        # What a task gives to all its containers says how to create containers, not how an adopted one was created.
        if actual.record.created or option not in wanted.inherited:
            yield f"{option} applies only at creation, and this container {fact}; the container is unchanged"
    ids = id_difference(source, IdMap.of(config), host, isolated=actual.record.isolated)
    if ids and not CONVERT.wanted(wanted):
        yield (
            f"{ids[0]} applies only at creation, and this container {ids[1]}; the container is unchanged, unless you "
            "set convert: true"
        )


def _template_name(template: str) -> str:
    name = re.sub("^lxc-", "", posixpath.basename(template))
    return "an image" if name == "berth-template" else name
