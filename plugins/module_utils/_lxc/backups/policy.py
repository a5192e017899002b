"""A container's own backup policy: the key `backup` of its entry, which overrides the task's options."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..._host.errors import VARIABLES, BerthError, check_known, describe
from ..._host.inputs import read_options
from ..location import Location
from ..values import absolute_path, container_name
from .options import BACKUP_OPTIONS

POLICY_OPTIONS: dict[str, dict[str, Any]] = {"enabled": {"type": "bool"}, **BACKUP_OPTIONS}
LISTED_OPTION: dict[str, Any] = {
    "type": "list",
    "elements": "dict",
    "default": [],
    "options": {
        "name": {"type": "str", "required": True},
        "lxc_path": {"type": "path"},
        "optional": {"type": "bool", "default": False},
        "backup": {"type": "dict"},
    },
}
_ALTERNATIVES = (("dest", "repository"), ("password", "password_file"))
_REPOSITORY_ONLY = ("password", "password_file", "secret_environment", "init")


class Listed(NamedTuple):
    """A container that the inventory declares."""

    location: Location
    optional: bool
    policy: Mapping[str, Any]  # as it was written


def read_listed(given: Sequence[Mapping[str, Any]], default_path: str) -> list[Listed]:
    listed = []
    for each in given:
        lxc_path = absolute_path(each["lxc_path"] or default_path, option="listed.lxc_path")
        listed.append(Listed(Location(container_name(each["name"]), lxc_path), each["optional"], each["backup"] or {}))
    return listed


def check_policy_keys(given: Mapping[str, Any]) -> None:
    check_known("key of backup", given, POLICY_OPTIONS)


def parse_policy(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the policy sets, with their types validated."""
    check_policy_keys(given)
    policy = {name: value for name, value in given.items() if value is not None}
    for name, value in read_options(POLICY_OPTIONS, policy, [], prefix="backup.").items():
        result = ArgumentSpecValidator({name: POLICY_OPTIONS[name]}).validate({name: value})
        if result.error_messages:
            raise BerthError(f"backup.{name}: {result.error_messages[0]}")
        policy[name] = result.validated_parameters[name]
    return policy


def overridden(lower: Mapping[str, Any], policy: Mapping[str, Any]) -> dict[str, Any]:
    """The lower options under a policy. What only makes sense with an overridden option goes with that option."""
    given = {name: value for name, value in policy.items() if value is not None}
    dropped = [name for names in _ALTERNATIVES if given.keys() & names for name in names]
    dropped += _REPOSITORY_ONLY if "dest" in given else ()
    dropped += ["verify_command"] if given.get("verify") == "read" else ()
    return {**lower, **dict.fromkeys(lower.keys() & dropped), **given}


@contextmanager
def named_as_policy(policy: Mapping[str, Any]) -> Iterator[None]:
    """Within the block, messages name the policy's keys in place of the playbook's variables."""
    before = dict(VARIABLES)
    VARIABLES.update({name: f"backup.{name}" for name in policy})
    try:
        yield
    except BerthError as error:
        error.args, error.option = (describe(error),), ""
        raise
    finally:
        VARIABLES.clear()
        VARIABLES.update(before)
