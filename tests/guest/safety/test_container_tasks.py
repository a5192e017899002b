"""A container's task runs in the container or fails, and its secrets stay encrypted in the inventory."""

import json
import re

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from guest.cores.test_playbooks import programs_of
from support.controller import run_ansible, write_files
from support.lxc_host import QUICK

CORES = ["dev", *(pytest.param(core, marks=pytest.mark.matrix) for core in ("core-oldest", "core-newest"))]
PLUGIN = {"inventory/lxc.yml": "plugin: berth.containers.lxc\n"}
SECRET = "s3cret-word"
KEY = "AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 42  # without its last letter
KNOWN_HOSTS = {"192.0.2.1": "h", "192.0.2.2": "h", "192.0.2.7": "c", "@cert-authority *": "a", "192.0.2.*": "p"}


@pytest.fixture(params=CORES)
def programs(request):
    return programs_of(request.param)


def failed_hosts(output):
    return set(re.findall(r"^(?:fatal|failed): \[(\S+?)[] ].*would run on", output, re.MULTILINE))


@pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)
def test_no_connection_variable_puts_a_task_on_the_host(host, programs, tmp_path):
    host.apply(name="a", **QUICK)
    overrides = {
        **{name: {"ansible_connection": name} for name in ("ssh", "paramiko", "local", "smart")},
        "address": {"ansible_connection": "ssh", "ansible_host": host.name},
        "spelling": {"ansible_connection": "ansible.builtin.ssh", "ansible_ssh_host": host.name},
        "socket": {"ansible_connection": "ssh", "ansible_host": "192.0.2.9"},  # shares the host's control socket
    }
    entries = [{"name": name} for name in ("a", *overrides)]
    entries += [{"name": "grouped", "groups": ["g"], "vars": {"ansible_lxc_name": "a"}}]
    entries += [{"name": "entry", "vars": {"ansible_connection": "ssh", "ansible_host": host.name}}]
    variables = {**host.host_vars, "ansible_host": host.name, "lxc_container_list": entries}
    mark = tmp_path / "marks"
    task = {"raw": f"mkdir -p {mark}; echo ran >> {mark}/{{{{ inventory_hostname }}}}"}
    play = {"gather_facts": False, "ignore_errors": True, "ignore_unreachable": True, "tasks": [task]}
    ssh = {"ansible_connection": "ssh"}
    plays = [
        {**play, "hosts": "lxc_containers"},
        {**play, "hosts": "a.h", "connection": "local"},
        {**play, "hosts": "a.h", "vars": ssh},
        {**play, "hosts": "a.h", "tasks": [{**task, "vars": ssh}]},
        {**play, "hosts": "h", "tasks": [{**task, "delegate_to": "ssh.h"}]},
        {**play, "hosts": "a.h", "tasks": [{"command": "true", "delegate_to": "h", "ignore_errors": False}]},
    ]
    files = {f"inventory/host_vars/{name}.h.json": value for name, value in overrides.items()}
    files |= {"inventory/hosts.json": {"lxc_hosts": {"hosts": {"h": variables}}}, "inventory/group_vars/g.json": ssh}
    files |= {"site.yml": plays, "one.yml": [{**play, "hosts": "a.h"}]}
    write_files(tmp_path, {**PLUGIN, **{name: json.dumps(value) for name, value in files.items()}})

    def run(*words):
        done = run_ansible(tmp_path, "ansible-playbook", "-i", "inventory", *words, programs=programs)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    output = run("site.yml", "-c", "ssh")
    # Not every ansible-core has the plugins paramiko and smart.
    assert failed_hosts(output) >= {f"{name}.h" for name in ("a", "ssh", "local", "address", "socket", "entry")}, output
    assert failed_hosts(run("one.yml", "-e", "ansible_connection=ssh")) == {"a.h"}
    assert (host.succeeds(f"test -e {mark}"), mark.exists()) == (False, False)
    assert host.inside("a", f"cd {mark}; grep -c . *").split() == ["a.h:2", "grouped.h:1"]


def test_a_container_can_be_reached_by_its_own_sshd(programs, tmp_path):
    """The inventory's ssh is a script that records its arguments."""
    hosts = """
lxc_hosts:
  hosts:
    h:
      ansible_host: 192.0.2.1
      lxc_container_list:
        - {name: entry, vars: {ansible_connection: ssh, ansible_host: 192.0.2.7}}
        - {name: address}
        - {name: port}
        - {name: loopback}
        - {name: second, vars: {ansible_connection: ssh, ansible_host: 192.0.2.2}}
    me: {ansible_connection: local, lxc_container_list: [{name: local}]}
"""
    files = {
        "inventory/hosts.yml": hosts,
        "inventory/host_vars/address.h.yml": "{ansible_connection: ssh, ansible_host: 192.0.2.8}",
        "inventory/host_vars/port.h.yml": "{ansible_connection: ssh, ansible_port: 2222}",
        "inventory/host_vars/loopback.h.yml": "{ansible_connection: ssh, ansible_host: 127.0.0.1}",
        "inventory/host_vars/local.me.yml": "{ansible_connection: local}",
        "known_hosts": "".join(f"{names} ssh-ed25519 {KEY}{last}\n" for names, last in KNOWN_HOSTS.items()),
        "ssh": '#!/bin/sh\necho "$@" >> "$0.called"\n',
        "site.yml": "[{hosts: lxc_containers, gather_facts: false, tasks: [raw: 'true']}]",
    }
    write_files(tmp_path, {**PLUGIN, **files})
    (tmp_path / "ssh").chmod(0o755)
    words = ("-i", "inventory", "site.yml", "-e", f"ansible_ssh_executable={tmp_path}/ssh")
    words += (f"--ssh-common-args=-oUserKnownHostsFile={tmp_path}/known_hosts",)
    output = run_ansible(tmp_path, "ansible-playbook", *words, programs=programs).stdout
    assert failed_hosts(output) == {"loopback.h", "local.me", "second.h"}, output
    reached = re.findall(r"192\.0\.2\.\d", (tmp_path / "ssh.called").read_text())
    assert sorted(reached) == ["192.0.2.1", "192.0.2.7", "192.0.2.8"]


def test_a_vault_string_stays_encrypted_and_reaches_the_play(programs, tmp_path):
    ciphertext = VaultLib().encrypt(SECRET, VaultSecret(b"password")).decode()
    vault = f"!vault {json.dumps(ciphertext)}"
    variables = f"""
word: {vault}
through: "{{{{ word }}}}"
plain: text
lxc_container_list: "{{{{ more }}}}"
more:
  - name: a
    vars:
      direct: {vault}
      named: "{{{{ through }}}}"
      url: "pg://u:{{{{ word }}}}@db"
      loud: "{{{{ word | upper }}}}"
      nested: {{list: [{vault}, "{{{{ plain }}}}"], port: 5}}
"""
    checks = [f"direct == named == nested.list[0] == '{SECRET}'", f"url == 'pg://u:{SECRET}@db'", "nested.port == 5"]
    checks += ["composed == loud", "own == 'pg://u:' ~ direct", "clear == 'text'"]
    compose = """compose: {composed: word | upper, own: "'pg://u:' ~ direct", clear: plain, failing: missing}"""
    files = {
        "inventory/lxc.yml": PLUGIN["inventory/lxc.yml"] + compose,
        "inventory/hosts.yml": "lxc_hosts: {hosts: {h1: {}, h2: {}}}",
        "inventory/group_vars/lxc_hosts.yml": variables,
        "inventory/host_vars/h2.yml": "lxc_container_list:" + variables.partition("\nmore:")[2],
        "password": "password",
        "site.yml": json.dumps([{"hosts": "a.*", "gather_facts": False, "tasks": [{"assert": {"that": checks}}]}]),
    }
    write_files(tmp_path, {**PLUGIN, **files})
    words = ("-i", "inventory", "--vault-password-file", "password")
    done = run_ansible(tmp_path, "ansible-inventory", "--list", *words, programs=programs)
    assert SECRET not in (done.stdout + done.stderr).lower()
    for name in ("a.h1", "a.h2"):
        found = json.loads(done.stdout)["_meta"]["hostvars"].get(name)
        assert found, done.stderr
        assert [list(found[key]) for key in ("direct", "named", "url", "loud")] == [["__ansible_vault"]] * 4
        assert ("failing" in found, "text" in json.dumps(found["clear"])) == (False, True)
        assert "text" in json.dumps(found["nested"]["list"][1])
    done = run_ansible(tmp_path, "ansible-playbook", "site.yml", *words, programs=programs)
    assert (done.returncode, done.stdout.count("ok=1")) == (0, 2), done.stdout + done.stderr


def test_the_audit_leaves_out_a_container_of_an_inventory_without_the_plugin(programs, tmp_path):
    hosts = "all: {hosts: {h: {}, c: {ansible_connection: berth.containers.lxc_attach, ansible_host: h}}}"
    write_files(tmp_path, {"hosts.yml": hosts})
    words = ("-i", "hosts.yml", "-e", "ansible_ssh_executable=false", "-e", f"berth_audit_report_dir={tmp_path}")
    done = run_ansible(tmp_path, "ansible-playbook", "berth.containers.audit", *words, programs=programs)
    assert (tmp_path / "audit.json").exists(), done.stdout
    assert len(json.loads((tmp_path / "audit.json").read_text())["hosts"]) == 1
