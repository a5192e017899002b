"""Bootstraps, nulls, check mode and container names mean what they say, on a real host."""

import json

import pytest
from support.controller import run_ansible, write_files
from support.lxc_host import QUICK

pytestmark = pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)


def test_a_bootstrap_ends_at_its_first_failure(host):
    script = "echo one >> /steps\nfalse\necho three >> /steps"
    assert host.attempt(name="a", **QUICK, bootstrap={"script": script})["failed"]
    assert (host.inside("a", "cat /steps"), host.info("a")["bootstrapped"]) == ("one", False)
    host.apply(name="a", bootstrap={"script": f"#!/bin/sh\n{script}"})
    assert host.inside("a", "cat /steps").split() == ["one", "one", "three"]


def test_null_clears_what_a_lower_layer_gave(host):
    profile = {"template_options": "--no-such-option", "bootstrap": {"script": "false"}}
    entries = [{"name": "a", "bootstrap": None}]
    host.apply(containers=entries, **QUICK, profile="p", profile_definitions={"p": profile}, template_options=None)
    assert ("no-such-option" in host.config("a"), host.info("a")["bootstrapped"]) == (False, False)


def test_check_mode_fails_without_the_backup_as_the_real_run_does(host):
    task = {"name": "a", "restore_from": "/srv/test/backups"}
    assert host.refused("no backup of a", check=True, **task)["msg"] == host.refused("no backup of a", **task)["msg"]


@pytest.mark.matrix
def test_a_backup_finds_each_name_on_its_host(host, tmp_path):
    """Two directories of one guest stand in for two hosts."""
    hosts = {}
    for name, containers in {"lxc1": ["db", "mail"], "lxc2": ["web"]}.items():
        path = f"/srv/test/{name}"
        host.apply(containers=[{"name": each} for each in containers], **QUICK, lxc_path=path, state="stopped")
        hosts[name] = {**host.host_vars, "ansible_host": host.name, "berth_backup_lxc_path": path}
    inventory = {"lxc_hosts": {"hosts": hosts, "vars": {"berth_backup_dest": "/srv/test/backups"}}}
    write_files(tmp_path, {"hosts.json": json.dumps(inventory)})

    def back_up(*words):
        host.sh("rm -rf /srv/test/backups; mkdir /srv/test/backups")
        done = run_ansible(tmp_path, "ansible-playbook", "-i", "hosts.json", "berth.containers.backup", *words)
        files = host.sh("cd /srv/test/backups; find . -name '*.tar*'")
        return done.returncode, [name for name in ("db", "mail", "web") if name in files], done.stdout

    assert back_up("-e", "berth_backup_containers=db,web")[:2] == (0, ["db", "web"])
    assert back_up("-e", "berth_backup_containers=web.lxc2")[:2] == (0, ["web"])
    assert back_up("--limit", "all:!mail.lxc1")[:2] == (0, ["db", "web"])
    status, saved, output = back_up("-e", "berth_backup_containers=db,wbe")
    assert (status, saved, "no host of this run has wbe" in output) == (2, [], True), output
