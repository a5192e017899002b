"""Mistakes that the controller refuses before it connects. The inventory's ssh is a script that only leaves a mark."""

import pytest
from guest.cores.test_playbooks import programs_of
from support.controller import run_ansible, write_files

FILES = {
    "inventory/hosts.yml": """
all:
  vars: {ansible_ssh_executable: "{{ inventory_dir }}/../ssh", berth_backup_dest: /srv/backups}
lxc_hosts:
  hosts:
    lxc1: {lxc_container_list: [{name: db}, {name: gold, state: stopped}]}
    lxc2: {lxc_container_list: [{name: web}]}
""",
    "inventory/lxc.yml": "plugin: berth.containers.lxc\n",
    "ssh": '#!/bin/sh\ntouch "$0.called"; exit 255\n',
    "wrapper.yml": "- import_playbook: berth.containers.provision\n",
    "site.yml": "- import_playbook: berth.containers.provision\n- {hosts: all, gather_facts: false, tasks: [debug: ]}",
    "role.yml": "- {hosts: lxc1, gather_facts: false, roles: [berth.containers.lxc_container]}",
}
CORES = ["dev", *(pytest.param(core, marks=pytest.mark.matrix) for core in ("core-oldest", "core-newest"))]


@pytest.fixture(params=CORES)
def play(request, tmp_path):
    write_files(tmp_path, FILES)
    (tmp_path / "ssh").chmod(0o755)

    def run(command):
        playbook, *words = command.split()
        playbook = playbook if playbook.endswith(".yml") else f"berth.containers.{playbook}"
        programs = programs_of(request.param)
        done = run_ansible(tmp_path, "ansible-playbook", "-i", "inventory", playbook, *words, programs=programs)
        assert not (tmp_path / "ssh.called").exists(), done.stdout
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("provision -e lxc_host_domian=x", "Did you mean lxc_host_domain?"),
        ("role.yml -e lxc_container_default=x", "Did you mean lxc_container_defaults?"),
        ("backup -e berth_backup_verfy=boot", "Did you mean berth_backup_verify?"),
        ("cleanup -e berth_cleanup_containers=ture", "'ture' is not a boolean"),
        ("backup -l web.lxc2", "Use --limit lxc2 -e berth_backup_containers=web.lxc2"),
        ("wrapper.yml -l web.lxc2", "--limit web.lxc2 matches no host of this playbook"),
        *(
            pytest.param(*case, marks=pytest.mark.matrix)
            for case in [
                ("audit -e berth_cleanup_excludes=db", "Did you mean berth_cleanup_exclude?"),
                ("switch_cgroup_mode -e berth_hosts=lxc1 -e berth_cgroup_mode_force=ture", "is not a boolean"),
                ("move -e berth_move_from=lxc1 -l lxc2", "--limit lxc2 matches no host"),
                ("cleanup -l lxc_containers_on_lxc1", "matches no host"),
                ("role.yml -e lxc_container_only=mail", "has mail in its lxc_container_list"),
            ]
        ),
    ],
)
def test_a_mistake_fails_the_run(play, command, said):
    status, output = play(command)
    assert (status != 0, said in output, "undefined" in output) == (True, True, False), output


def test_a_limit_for_another_play_skips_the_provisioning(play):
    status, output = play("site.yml -l web.lxc2")
    assert (status, "ok: [web.lxc2]" in output) == (0, True), output


@pytest.mark.parametrize(
    ("command", "count"), [("audit", 2), ("cleanup -e berth_hosts=all", 2), ("audit -e berth_hosts=all,web.lxc2", 3)]
)
def test_playbooks_for_machines_leave_out_the_containers(play, command, count):
    status, output = play(f"{command} --list-hosts")
    assert (status, f"hosts ({count}):" in output, "db.lxc1" in output.split("hosts (")[1]) == (0, True, False), output
