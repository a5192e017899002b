"""Each decision of lxc_host_settings, as a row."""

from dataclasses import replace
from ipaddress import IPv4Network

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc_host import kernel, lxc_net
from ansible_collections.berth.containers.plugins.module_utils._lxc_host.model import (
    BridgeRequest,
    Facts,
    KernelLimit,
    LxcNet,
    Request,
    Route,
    User,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc_host.plan import plan_host

SETTINGS = "/etc/default/lxc-net"
WRITE, WRITE_DNSMASQ, WRITE_DEFAULT = (
    f"write {path}" for path in (SETTINGS, lxc_net.DNSMASQ_FILE, "/etc/lxc/default.conf")
)
IDS = {"/etc/subuid": "root:100000:65536\n", "/etc/subgid": "root:100000:65536\n"}
ON_LXCBR0 = "lxc.net.0.type = veth\nlxc.net.0.link = lxcbr0\n"
OUR_VARIABLES = lxc_net.plan_variables(BridgeRequest(), lxc_net.STOCK)
OUR_DNSMASQ = ("dnsmasq", f"--conf-file={lxc_net.DNSMASQ_FILE}", "--dhcp-range", "10.0.3.64,10.0.3.254")

BARE = Facts(lxc_installed=False, lxc_net=LxcNet(lxc_net.STOCK), files=IDS)
NO_BRIDGE = replace(BARE, lxc_installed=True, default_config=LxcConfig.parse(ON_LXCBR0))
STOCK = replace(
    NO_BRIDGE,
    lxc_net=LxcNet({**lxc_net.STOCK, "USE_LXC_BRIDGE": "true"}, up=True, dnsmasq=("dnsmasq",)),
    links=("lxcbr0",),
    bridges={"lxcbr0": 0},
    routes=(Route("lxcbr0", IPv4Network("10.0.3.0/24")),),
)
OURS = replace(
    STOCK,
    lxc_net=LxcNet(OUR_VARIABLES, up=True, dnsmasq=OUR_DNSMASQ),
    files={**IDS, SETTINGS: lxc_net.with_block("", OUR_VARIABLES), lxc_net.DNSMASQ_FILE: lxc_net.DNSMASQ_TEXT},
)
BUSY = replace(OURS, bridges={"lxcbr0": 2})
ANN = User("ann", 1000)


def ask(users=(), check_mode=False, **bridge):
    return Request(BridgeRequest(**bridge), tuple(users), check_mode=check_mode)


def with_bridge(facts, name):
    return replace(facts, links=(*facts.links, name), bridges={**facts.bridges, name: 1})


def with_route(facts, network, has_gateway=False):
    return replace(facts, routes=(*facts.routes, Route("eth0", IPv4Network(network), has_gateway)))


def with_container(facts, text):
    return replace(facts, container_configs={"web": LxcConfig.parse(text)})


# The request, the host, the actions, and a part of the warning.
ROWS = {
    "before LXC is installed only files are written": (ask(), BARE, [WRITE_DNSMASQ, WRITE], ""),
    "a host with no bridge gets lxc-net's": (ask(), NO_BRIDGE, [WRITE_DNSMASQ, "start lxc-net for lxcbr0"], ""),
    "Docker's bridge does not count": (
        ask(),
        with_bridge(NO_BRIDGE, "docker0"),
        [WRITE_DNSMASQ, "start lxc-net for lxcbr0"],
        "",
    ),
    "a stock lxc-net is left alone": (ask(), STOCK, [], ""),
    "another tool's bridge is left alone": (ask(), with_bridge(NO_BRIDGE, "br0"), [], ""),
    "another tool's bridge becomes the default": (ask(bridge="br0"), with_bridge(OURS, "br0"), [WRITE_DEFAULT], ""),
    "the package must not take over a bridge": (ask(), with_bridge(BARE, "lxcbr0"), [WRITE], ""),
    "a rerun does nothing": (ask(subnet="10.0.3.0/24"), BUSY, [], ""),
    "a stock lxc-net is taken over when asked": (
        ask(subnet="10.0.3.0/24"),
        STOCK,
        [WRITE_DNSMASQ, "restart lxc-net for lxcbr0"],
        "",
    ),
    "an empty bridge is restarted": (ask(dhcp_range="10.0.3.9,10.0.3.99"), OURS, ["restart lxc-net for lxcbr0"], ""),
    "a busy bridge is not": (ask(dhcp_range="10.0.3.9,10.0.3.99"), BUSY, [WRITE], "wait for a boot"),
    "settings that waited come into force": (
        ask(),
        replace(OURS, lxc_net=replace(OURS.lxc_net, dnsmasq=("dnsmasq",))),
        ["restart lxc-net for lxcbr0"],
        "",
    ),
    "a new name strands a container": (
        ask(bridge="lxcbr7"),
        with_container(OURS, ON_LXCBR0),
        ["restart lxc-net for lxcbr7", WRITE_DEFAULT],
        "web still name",
    ),
    "a new subnet strands a static one": (
        ask(subnet="10.9.0.0/24"),
        with_container(OURS, f"{ON_LXCBR0}lxc.net.0.ipv4.address = 10.0.3.5/24\n"),
        ["restart lxc-net for lxcbr0"],
        "web still name",
    ),
    "but not one on DHCP": (
        ask(subnet="10.9.0.0/24"),
        with_container(OURS, ON_LXCBR0),
        ["restart lxc-net for lxcbr0"],
        "",
    ),
    "a wide route through a gateway is no overlap": (
        ask(subnet="10.9.0.0/24"),
        with_route(OURS, "10.0.0.0/8", has_gateway=True),
        ["restart lxc-net for lxcbr0"],
        "",
    ),
    "lxc-net is enabled": (ask(), replace(OURS, disabled_units={lxc_net.UNIT}), ["start lxc-net at boot"], ""),
    "root gets ids": (ask(), replace(STOCK, files={}), ["write /etc/subuid", "write /etc/subgid"], ""),
    "a user gets ids, devices, a session and a way through the home": (
        ask(users=["ann"]),
        replace(OURS, users=(replace(ANN, private_folders={"/home/ann": ""}),)),
        [
            "write /etc/subuid",
            "write /etc/subgid",
            "write /etc/lxc/lxc-usernet",
            "keep the systemd session of ann running",
            "let the containers of ann pass through /home/ann",
        ],
        "",
    ),
    "a user who has it all": (
        ask(users=["ann"]),
        replace(
            STOCK,
            users=(User("ann", 1000, lingers=True, private_folders={"/home/ann": "user:200000:--x\n"}),),
            files={
                **{path: f"{text}1000:200000:65536\n" for path, text in IDS.items()},
                "/etc/lxc/lxc-usernet": "ann\tveth lxcbr0 2",
            },
        ),
        [],
        "",
    ),
    "check mode only warns of a missing user": (ask(users=["bob"], check_mode=True), OURS, [], "would refuse"),
    "a low kernel limit is raised": (
        ask(),
        replace(OURS, kernel_limits={"kernel.pty.max": KernelLimit(4096), "kernel.keys.maxkeys": KernelLimit(9000)}),
        [f"write {kernel.FILE}", "raise kernel.pty.max from 4096 to 16384"],
        "",
    ),
    "a read-only one is only written": (
        ask(),
        replace(OURS, kernel_limits={"kernel.pty.max": KernelLimit(4096, writable=False)}),
        [f"write {kernel.FILE}"],
        "read-only here",
    ),
}
REFUSALS = {
    "would cut off the 2 running": (ask(subnet="10.9.0.0/24"), BUSY),
    "another name or subnet": (ask(bridge="lxcbr7"), BUSY),
    "is not lxc-net's": (ask(bridge="br0", domain="lxc"), with_bridge(OURS, "br0")),
    "is not a bridge": (ask(bridge="eth0"), replace(OURS, links=("eth0", "lxcbr0"))),
    "overlaps the host's route to 10.9.0.0/16": (ask(subnet="10.9.0.0/24"), with_route(OURS, "10.9.0.0/16")),
    "overlaps the host's route to 10.0.3.0/25": (ask(), with_route(BARE, "10.0.3.0/25", has_gateway=True)),
    "no user 'bob'": (ask(users=["bob"]), OURS),
}


@pytest.mark.parametrize(("asked", "facts", "actions", "warning"), ROWS.values(), ids=ROWS)
def test_plan(asked, facts, actions, warning):
    plan = plan_host(asked, facts)
    assert plan.actions == actions
    assert [warning in each for each in plan.warnings] == ([True] if warning else [])


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    with pytest.raises(BerthError, match=message):
        plan_host(*REFUSALS[message])


@pytest.mark.parametrize(
    ("facts", "bridge"),
    [(BARE, "lxcbr0"), (with_bridge(STOCK, "br0"), "lxcbr0"), (with_bridge(NO_BRIDGE, "vmbr0"), "vmbr0")],
)
def test_the_bridge_that_containers_use(facts, bridge):
    assert plan_host(ask(), facts).bridge == bridge
