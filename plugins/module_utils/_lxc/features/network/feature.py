"""The options `network` and `network_profile`: a container's network devices."""

from __future__ import annotations

import random
import re
from typing import Any, Collection, Iterator, Mapping

from ...._formats.lxc_config import Entry, LxcConfig
from ...._host.bridges import fallback_bridge
from ...._host.findings import Finding
from ...host_facts import HostFacts
from ...model import WITH_IDENTITY, Actual, Carried, Copying, Settings, Wanted
from ...plan_facts import Facts
from ...record import Record
from ..base import Claim, Feature, Part, not_applied, own_settings, unnamed
from ..raw_config import RAW_CONFIG, Edits
from .addresses import ADDRESS, configured_addresses
from .bridges import HostBridges, read_bridges
from .devices import missing_links, plan_nics
from .nics import NIC_KEY, Fields, Nics, field_of, interface_names, is_device, is_network_key, read_nics, write_nics
from .options import SHORT_NAMES, Network, parse_network
from .statics import missing_addresses, with_broadcast

_IDENTITY = re.compile(r"hwaddr|veth\.pair|ipv[46]\.(address|gateway)")


class NetworkDevices(Feature[Network]):
    options = {"network": {"type": "dict", "aliases": ["nic_opts"]}, "network_profile": {"type": "str"}}
    carried_fields = {"guest_network": WITH_IDENTITY}

    def parse(self, options: Mapping[str, Any]) -> Network:
        return parse_network(options.get("network", {}))

    def observe(self, wanted: Wanted, record: Record) -> HostBridges | None:
        """Only if the task can give the container a static address."""
        brings_devices = wanted.source.base_config or wanted.source.restore_from
        return read_bridges() if manages_network(wanted) or brings_devices else None

    def carry(self, carried: Carried, copying: Copying) -> Carried:
        """A copy with an identity of its own loses the addresses and the veth name, also those in an included file."""
        if copying.how in WITH_IDENTITY:
            return carried
        nics = {
            index: {field: values for field, values in nic.items() if not _IDENTITY.fullmatch(field)}
            for index, nic in read_nics(carried.config).items()
        }
        return carried._replace(config=write_nics(carried.config, nics))

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        if not (actual.new or manages_network(wanted)):
            return settings
        host, digits = facts.host, random.Random(facts.seed)
        current, chosen = read_nics(settings.config), _is_chosen(wanted, facts)
        devices = filter(is_device, current.values())
        # A container that is restored with its MAC addresses keeps its devices unchanged, even if it has none.
        new = actual.new and not (wanted.source.restore_from and all("hwaddr" in nic for nic in devices))
        nics = plan_nics(
            current,
            self.wanted(wanted),
            _network_edits(wanted),
            new=new,
            chosen=chosen,
            links=host.links,
            bridge="lxcbr0" if host.predicting and host.lxc_missing else fallback_bridge(host.bridges),
            random_digit=lambda: digits.choice("0123456789abcdef"),
        )
        if self.observed(facts) and (actual.new or nics != current):
            settings, nics = _with_routing(settings, current, nics, wanted, self.observed(facts), new=actual.new)
        offline = all(field_of(nic, "type") == "empty" for nic in nics.values())
        if offline and not manages_network(wanted) and not (chosen and current):
            settings = settings.with_warnings(
                "the container gets no network: the host has no lxcbr*, br0 or single bridge; name a link in network"
            )
        bridges = f"; this host's bridges: {', '.join(host.bridges) or 'none'}"
        if host.predicting:
            bridges += ". This is expected if the role lxc_host creates the bridge first, as in provision"
        missing = (problem + bridges for problem in missing_links(nics, host.links, host.switches))
        return (
            settings.with_config(write_nics(settings.config, nics))
            .with_missing(*missing)
            .with_warnings(*_unlisted_addresses(nics, self.wanted(wanted), RAW_CONFIG.wanted(wanted)))
        )

    def unmet(self, final: Settings, own: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> str:
        """Raw keys are applied after the option's fields, and must not change the fields."""
        raw = any(map(is_network_key, RAW_CONFIG.wanted(wanted)))
        field = _overruled_field(read_nics(final.config), self.wanted(wanted)) if raw else ""
        return field and f"network and container_config contradict each other: both set {field}; set only one"

    def claims(self, actual: Actual, wanted: Wanted | None) -> list[Claim]:
        named = wanted is not None and manages_network(wanted)
        return [Claim(ADDRESS, address, named) for address in configured_addresses(actual.config)]

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        nics, keys = read_nics(config), {line.key for line in config.lines if is_network_key(line.key)}
        for index, name in interface_names(nics).items():
            own = (key for key in keys if f"{key}.".startswith(f"lxc.net.{index}."))
            yield Part({"network": {name: _as_option(nics[index])}}, own_settings(config, "lxc.net", *own))

    def problems(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Finding]:
        name = actual.location.name
        for reason in missing_links(read_nics(config), host.links, host.switches):
            yield Finding("bad_link", name, reason, "create the link, or name another link in the network option")
        if actual.up and not actual.restart_due:
            for address in missing_addresses(config, actual.addresses):
                reason = f"the container runs without its static address {address}"
                yield Finding("address_lost", name, reason, "set the address in the network option")

    def drift(
        self, wanted: Wanted, actual: Actual, config: LxcConfig, accounted: Collection[Entry]
    ) -> Iterator[Finding]:
        nics, network, raw = read_nics(config), self.wanted(wanted), _network_edits(wanted)
        for index, name in interface_names(nics).items():
            kind, link = field_of(nics[index], "type"), field_of(nics[index], "link")
            is_usual = (name, kind) == ("eth0", "veth") or (f"lxc.net.{index}.type", kind) in accounted
            if not (is_usual or name in network or any(key.startswith(f"lxc.net.{index}.") for key in raw)):
                what = f"{name} on {link}" if link else name
                yield unnamed("interface", wanted, what, removal=f"set network.{name}.disable")
        if field := _overruled_field(nics, network):
            yield not_applied(wanted, f"network.{field}")


NETWORK = NetworkDevices()


def _as_option(nic: Fields) -> dict[str, Any]:
    """A device's fields in their shortest spelling."""
    names = {field: short for short, field in SHORT_NAMES.items()}
    fields = {field: list(values) for field, values in nic.items() if field != "name"}
    for index, value in enumerate(fields.get("ipv4.address", ())):
        if with_broadcast(bare := value.partition(" ")[0]) == value:
            fields["ipv4.address"][index] = bare
    return {names.get(field, field): values if values[1:] else values[0] for field, values in fields.items()}


def _network_edits(wanted: Wanted) -> Edits:
    return {key: edit for key, edit in RAW_CONFIG.wanted(wanted).items() if is_network_key(key)}


def _with_routing(
    settings: Settings, current: Nics, nics: Nics, wanted: Wanted, bridges: HostBridges, *, new: bool
) -> tuple[Settings, Nics]:
    """The settings with what is wrong with the addresses, and the devices with their gateway."""
    from .routing import plan_routing  # compiled only for a network that changes

    network, edits, restored = NETWORK.wanted(wanted), _network_edits(wanted), new and bool(wanted.source.restore_from)
    routing = plan_routing({} if new and not restored else current, nics, network, edits, bridges, new=new)
    if restored:  # the addresses of a backup stay, and must not stand in the way of getting the data back
        kept = plan_routing({}, routing.nics, network, edits, bridges, new=False).problems
        settings = settings.with_warnings(*(problem for problem in kept if problem not in routing.problems))
    return settings.with_missing(*routing.problems).with_warnings(*routing.warnings), routing.nics


def _is_chosen(wanted: Wanted, facts: Facts) -> bool:
    """Whether a new container starts from a config that the task names, and not from LXC's defaults."""
    original = facts.creation.original if facts.creation else None
    # Until the task has created the source of a clone, the defaults stand in for the source's config.
    return original.config is not None if original else wanted.source.is_copy or bool(wanted.source.base_config)


def manages_network(wanted: Wanted) -> bool:
    """Whether the task sets anything about the network, in the `network` option or in raw keys."""
    return bool(NETWORK.wanted(wanted)) or any(map(is_network_key, RAW_CONFIG.wanted(wanted)))


def _overruled_field(nics: Nics, network: Network) -> str:
    """The first field of the option that the devices do not have; empty if they have all."""
    by_name = {name: nics[index] for index, name in interface_names(nics).items()}
    for name, fields in network.items():
        if (fields is None) != (name not in by_name) and (fields or {}).get("type") not in (("empty",), ("none",)):
            return name
        for field, values in (fields or {}).items() if name in by_name else ():
            found = {value.lower() for value in by_name[name].get(field, ())}
            found |= {value.partition(" ")[0] for value in found if field == "ipv4.address"}
            drawn = field == "hwaddr" and "x" in "".join(values or ("x",)).lower()
            if not drawn and not ({value.lower() for value in values} <= found if values else not found):
                return f"{name}.{field}"
    return ""


def _unlisted_addresses(nics: Nics, network: Network, edits: Edits) -> Iterator[str]:
    """Warns of each old address that remains because a list of lines only adds."""
    named = {value for fields in network.values() for values in (fields or {}).values() for value in values}
    for key, edit in edits.items():
        match = NIC_KEY.fullmatch(key)
        if match and key.endswith(".address") and not edit.replaces:
            for value in nics.get(int(match.group(1)), {}).get(match.group(2), ()):
                if with_broadcast(value) not in map(with_broadcast, (*edit.values, *named)):
                    yield (
                        f"the address {value.split()[0]} remains, though the task omits it: a list of lines only adds; "
                        f"to remove it, write container_config as a mapping, such as {{{key}: {edit.values[0]}}}"
                    )
