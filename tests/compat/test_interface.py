"""A playbook that was written for a release keeps working."""

import re

import pytest
from support.released import COMMITS, ROOT, interface, promised

pytestmark = pytest.mark.parametrize("version", COMMITS)
OFFERED = set(interface(ROOT))
# Each has its upgrade step in the changelog.
CHANGED_DEFAULTS = {"module lxc_backup option mounts default false": "module lxc_backup option mounts default null"}


def still_holds(fact):
    fact = CHANGED_DEFAULTS.get(fact, fact)
    # An option of type raw takes whatever its earlier type and choices took.
    as_raw = re.sub(r" (type|elements|choice) \w+$", " type raw", fact) if " returns " not in fact else fact
    return bool({fact, as_raw, re.sub(r" required$", " optional", fact)} & OFFERED)


def test_every_released_name_type_choice_and_default_is_there(version):
    # The keys of the published stats show only in a real run, so tests/guest/compat checks them.
    assert [fact for fact in promised(version) if not fact.startswith("stat ") and not still_holds(fact)] == []


def test_no_released_plugin_or_role_requires_more(version):
    facts = set(promised(version))
    released = {tuple(fact.split()[:2]) for fact in facts}
    required = {fact for fact in OFFERED if fact.endswith(" required") and "." not in fact}
    assert [fact for fact in required - facts if tuple(fact.split()[:2]) in released] == []
