"""A playbook that was written for release 0.1.0 keeps working."""

import re

from support.released import ROOT, interface, promised

PROMISED = promised("0.1.0")
OFFERED = set(interface(ROOT))


def still_holds(fact):
    # An option of type raw takes whatever its earlier type and choices took.
    as_raw = re.sub(r" (type|elements|choice) \w+$", " type raw", fact) if " returns " not in fact else fact
    return bool({fact, as_raw} & OFFERED)


def test_every_released_name_type_choice_and_default_is_there():
    # The keys of the published stats show only in a real run: tests/guest/compat has it.
    assert [fact for fact in PROMISED if not fact.startswith("stat ") and not still_holds(fact)] == []


def test_no_released_plugin_or_role_requires_more():
    released = {tuple(fact.split()[:2]) for fact in PROMISED}
    required = {fact for fact in OFFERED if fact.endswith(" required") and "." not in fact}
    assert [fact for fact in required - set(PROMISED) if tuple(fact.split()[:2]) in released] == []
