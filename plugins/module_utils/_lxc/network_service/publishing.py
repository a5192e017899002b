"""Narrows the published ports to the firewall's clients, and loads their rules so that a container fails alone."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Callable, Iterator, Sequence

from ..._host.errors import BerthError, describe
from ..._network.exposure import Gate, Target
from ..._network.host_rules import read_host_rules
from ..._network.rules import OwnRule, Publication, plan_own_rules
from ..._network.rulesets import NFT, Rulesets, read_rulesets
from ..._network.settings import Bridge
from ..._network.steps import Call, Step
from ..._network.unpublished import read_unpublished, write_unpublished

RulesFor = Callable[[Sequence[Publication]], Sequence[OwnRule]]


class Publisher:
    """One pass over the ports. `rules_for` gives all of the collection's rules, with the given ports."""

    def __init__(
        self, wanted: Sequence[Publication], bridges: Sequence[Bridge], rulesets: Rulesets, rules_for: RulesFor
    ) -> None:
        self._rulesets, self._rules_for = rulesets, rules_for
        self._failures: dict[str, str] = {}
        self._by_owner: dict[str, list[Publication]] = defaultdict(list)
        host_rules = None
        for each in wanted:
            try:
                host_rules = host_rules or read_host_rules(rulesets, bridges)
                parts = list(host_rules.gates(each.port, Target(each.bridge.name, each.address)))
            except BerthError as error:
                self._failures[each.owner] = f"the firewall's rules cannot be read: {describe(error)}"
            else:
                for port, gates in parts:
                    loadable = gates if rulesets.tool == NFT else _with_single_ranges(gates)
                    self._by_owner[each.owner].append(each._replace(port=port, gates=loadable))

    @property
    def published(self) -> list[Publication]:
        return self._ports_of([owner for owner in self._by_owner if owner not in self._failures])

    def plan(self) -> Iterator[Step]:
        loads = list(plan_own_rules(self._rules_for(self.published), self._rulesets))
        if loads:
            yield Call("; ".join(load.summary for load in loads), partial(self._load, loads))
        elif self._failures != read_unpublished():
            yield Call("note which ports are not published", partial(write_unpublished, self._failures))

    def _ports_of(self, owners: Sequence[str]) -> list[Publication]:
        return [each for owner in owners for each in self._by_owner[owner]]

    def _load(self, loads: Sequence[Step]) -> None:
        try:
            for load in loads:
                load.run()
        except BerthError:
            self._load_one_by_one()
        write_unpublished(self._failures)

    def _load_one_by_one(self) -> None:
        """Begins with the containers whose rules are loaded already, so that their ports are never closed."""
        tags = {rule.tag for chain in self._rulesets.chains for rule in chain.rules}
        common = set(self._rules_for([]))
        owners = [owner for owner in self._by_owner if owner not in self._failures]
        own_rules = {owner: set(self._rules_for(self._by_owner[owner])) - common for owner in owners}
        loaded = [owner for owner in owners if all(rule.syntax.tag in tags for rule in own_rules[owner])]
        try:
            self._load_only(loaded)
        except BerthError:  # the bridges' own rules come before any port
            loaded = []
            self._load_only(loaded)
        for owner in sorted(set(owners) - set(loaded), key=lambda owner: (len(own_rules[owner]), owner)):
            try:
                self._load_only([*loaded, owner])
                loaded.append(owner)
            except BerthError as error:
                self._failures[owner] = f"the rules cannot be loaded: {describe(error).splitlines()[0]}"

    def _load_only(self, owners: Sequence[str]) -> None:
        for load in plan_own_rules(self._rules_for(self._ports_of(owners)), read_rulesets()):
            load.run()


def _with_single_ranges(gates: Sequence[Gate]) -> tuple[Gate, ...]:
    return tuple(gate._replace(sources=(span,)) for gate in gates for span in gate.sources)
