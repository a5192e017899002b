"""The inventory plugin against a static inventory of the same hosts, as whole runs of ansible-playbook --list-hosts."""

import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import yaml
from support.controller import run_ansible, write_files
from timing import in_turns, judge

SIZE = 100


def static(hosts, entries):
    """As short as it can be written: what a host's containers share is in a group of theirs."""
    groups = {"lxc_hosts": {"hosts": hosts}, "lxc_containers": {"children": {f"on_{host}": None for host in hosts}}}
    for host, login in hosts.items():
        shared = {**login, "ansible_connection": "berth.containers.lxc_attach", "ansible_lxc_host_become": True}
        members = groups.setdefault(f"on_{host}", {"vars": shared, "hosts": {}})["hosts"]
        for entry in entries:
            name = f"{entry['name']}.{host}"
            members[name] = {"ansible_lxc_name": entry["name"], **entry["vars"]}
            groups.setdefault(entry["groups"][0], {"hosts": {}})["hosts"][name] = None
    return groups


def fleet():
    entries = [{"name": f"c{n}", "groups": [f"tier{n % 5}"], "vars": {"number": n}} for n in range(SIZE)]
    hosts = {f"h{n}": {"ansible_host": f"192.0.2.{n}", "ansible_user": "deploy"} for n in range(SIZE)}
    return {
        "plugin/hosts.yml": yaml.safe_dump({"lxc_hosts": {"hosts": hosts}}),
        **{f"plugin/host_vars/{host}.yml": yaml.safe_dump({"lxc_container_list": entries}) for host in hosts},
        "plugin/lxc.yml": "plugin: berth.containers.lxc\n",
        "static.yml": yaml.safe_dump(static(hosts, entries)),
        "site.yml": json.dumps([{"hosts": "lxc_containers"}]),
    }


def time_listing(folder, source):
    began = time.monotonic()
    done = run_ansible(folder, "ansible-playbook", "--list-hosts", "-i", source, "site.yml")
    if f"hosts ({SIZE * SIZE})" not in done.stdout:
        sys.exit(done.stderr or done.stdout)
    return time.monotonic() - began


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_files(folder, fleet())
        sources = {"plugin": "plugin", "static": "static.yml"}
        taken = in_turns(f"{SIZE} hosts with {SIZE} containers each", 1, partial(time_listing, folder), sources)
    judge("plugin / static", taken["plugin"] / taken["static"], at_most=3)


if __name__ == "__main__":
    main()
