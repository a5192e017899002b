"""The options `network` and `network_profile`: a container's network devices."""

from __future__ import annotations

import random
from typing import Any, Iterator, Mapping

from ...._formats.lxc_config import LxcConfig
from ...._host.bridges import fallback_bridge
from ...._host.findings import Finding
from ...host_facts import HostFacts
from ...model import WITH_IDENTITY, Actual, Facts, Settings, Wanted
from ..base import Claim, Feature
from ..raw_config import RAW_CONFIG, Edits
from .addresses import ADDRESS, configured_addresses
from .devices import missing_links, plan_nics
from .nics import NIC_KEY, Nics, field_of, interface_names, is_device, is_network_key, read_nics, write_nics
from .options import Network, parse_network
from .statics import missing_addresses


class NetworkDevices(Feature[Network]):
    options = {"network": {"type": "dict", "aliases": ["nic_opts"]}, "network_profile": {"type": "str"}}
    carried_fields = {"guest_network": WITH_IDENTITY}
    carried_keys = {r"lxc\.net\.\d+\.(hwaddr|veth\.pair|ipv[46]\.(address|gateway))": WITH_IDENTITY}

    def parse(self, options: Mapping[str, Any]) -> Network:
        return parse_network(options.get("network", {}))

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
            {key: edit for key, edit in RAW_CONFIG.wanted(wanted).items() if is_network_key(key)},
            new=new,
            chosen=chosen,
            links=host.links,
            bridge="lxcbr0" if host.predicting and host.lxc_missing else fallback_bridge(host.bridges),
            random_digit=lambda: digits.choice("0123456789abcdef"),
        )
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

    def problems(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Finding]:
        name = actual.location.name
        for reason in missing_links(read_nics(config), host.links, host.switches):
            yield Finding("bad_link", name, reason, "create the link, or name another link in the network option")
        if actual.up and not actual.restart_due:
            for address in missing_addresses(config, actual.addresses):
                reason = f"the container runs without its static address {address}"
                yield Finding("address_lost", name, reason, "set the address in the network option")


NETWORK = NetworkDevices()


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
                if value not in (*edit.values, *named):
                    yield (
                        f"the address {value} remains, though the task omits it: a list of lines only adds; "
                        f"to remove it, write container_config as a mapping, such as {{{key}: {edit.values[0]}}}"
                    )
