import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.plugin_utils import _patterns as patterns
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.selection import confirm, match

NAMES = ["web", "web2", "db"]
ALIASES = {f"{name}.h1": name for name in NAMES}
GROUPS = {
    "all": ["h1", "h2", "docker", "web.h1", "db.h2"],
    "lxc_hosts": ["h1", "h2"],
    "east": ["h1", "web.h1"],
    "lxc_containers": ["web.h1"],
    "lxc_containers_stopped": ["db.h2"],
    "lxc_containers_on_h1": ["web.h1"],
    "lxc_containers_on_h2": ["db.h2"],
}


@pytest.mark.parametrize(
    ("given", "excluded", "containers", "unmatched"),
    [
        (["*"], [], ["*"], []),
        (["db", "mail"], [], ["db"], ["mail"]),
        (["web*", "x*"], [], ["web*"], ["x*"]),
        (["web.h1", "db.h2"], [], ["web"], ["db.h2"]),
        (["*1"], [], [], ["*1"]),
        (["*"], ["web.h1", "db.h2"], ["[w]eb2", "[d]b"], []),
        (["db"], ["db.h1"], [], []),
    ],
)
def test_what_a_host_selects(given, excluded, containers, unmatched):
    found = match(given, NAMES, ALIASES, excluded)
    assert (found["containers"], found["unmatched"]) == (containers, unmatched)


@pytest.mark.parametrize(
    ("unmatched", "others", "strict", "outcome"),
    [
        ("db", [{"matched": ["db"]}], False, []),
        ("db", [None], False, []),
        ("db", [{"failed": True}], False, []),
        ("db", [{"matched": ["web"]}], False, "refused"),
        ("d*", [{"matched": ["web"]}], False, ["only: no container matches d*"]),
        ("d*", [{"matched": ["web"]}], True, "refused"),
        ("d*", [{"matched": []}], False, "refused"),
    ],
)
def test_a_name_fails_only_if_no_host_has_it(unmatched, others, strict, outcome):
    own = {"matched": [], "unmatched": [unmatched], "variable": "only", "among": "", "strict": strict}
    if outcome == "refused":
        with pytest.raises(BerthError, match="only: no host of this run has d"):
            confirm(own, [own, *others])
    else:
        assert confirm(own, [own, *others]) == outcome


@pytest.mark.parametrize(
    ("terms", "added"),
    [
        ("all", "!lxc_containers !lxc_containers_stopped"),
        ("!docker", "!lxc_containers !lxc_containers_stopped"),
        ("* web.h1", "!db.h2"),
        ("all &lxc_containers", ""),
        ("east", ""),
        ("lxc_containers", ""),
    ],
)
def test_all_stands_for_the_machines(terms, added):
    assert patterns.without_containers(terms.split(), GROUPS) == [*terms.split(), *added.split()]


@pytest.mark.parametrize("limit", ["h1", "east", "!h1", "all !h1", "east h2 !h1", "all !db.h2", "docker"])
def test_a_limit_that_strands_no_container(limit):
    assert patterns.check_limited_containers(["lxc_hosts"], limit.split(), GROUPS, "only") is None


@pytest.mark.parametrize("limit", ["db.h2", "h1 db.h2", "lxc_containers_on_h2", "db*"])
def test_a_container_without_its_host_is_refused(limit):
    with pytest.raises(BerthError, match=r"Use --limit h2 -e only=db\.h2"):
        patterns.check_limited_containers(["lxc_hosts"], limit.split(), GROUPS, "only")
