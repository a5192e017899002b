"""The rolling switch keeps its decisions in Python, and only order, delegation and rescue in YAML."""

import re

import pytest
import yaml
from support.controller import run_ansible
from support.manual import ROOT

ROLE = ROOT / "roles/cgroup_driver"
FILES = [*sorted(ROLE.glob("tasks/*.yml")), *sorted(ROLE.glob("vars/*.yml"))]


@pytest.mark.parametrize("path", [*FILES, *sorted(ROOT.glob("playbooks/*.yml"))], ids=lambda path: path.name)
def test_no_template_is_a_program(path):
    text = path.read_text()
    assert "{%" not in text
    expressions = (" ".join(each.split()) for each in re.findall(r"{{(.*?)}}", text, re.DOTALL))
    assert [each for each in expressions if len(each) > 200 or each.count("|") > 4] == []


def test_only_the_outcome_is_set_under_a_public_name():
    text = "\n".join(path.read_text() for path in FILES)
    named = re.findall(r"^ *(cgroup_driver_\w+):|(?:register|loop_var): (cgroup_driver_\w+)", text, re.MULTILINE)
    assert {key or value for key, value in named} == {"cgroup_driver_outcome"}


def test_the_settings_get_every_variable():
    declared = yaml.safe_load((ROLE / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    passed = yaml.safe_load((ROLE / "defaults/main.yml").read_text())
    assert set(passed) == set(declared)


def test_no_task_hides_its_failure():
    files = [*ROOT.glob("playbooks/**/*.yml"), *ROOT.glob("roles/*/tasks/*.yml")]
    assert [path.name for path in files if "failed_when" in path.read_text()] == []


def test_no_role_reads_a_playbook_variable():
    assert [str(path) for path in ROOT.glob("roles/**/*.yml") if re.search(r"(?<![a-z])berth_", path.read_text())] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("playbooks/*.yml")), ids=lambda path: path.name)
def test_berth_hosts_is_held_against_the_inventory(path):
    patterns = re.findall(r'hosts: "{{ berth_hosts (.*)', path.read_text())
    assert [each for each in patterns if "berth.containers._host_pattern(groups" not in each] == []


def test_provision_hands_no_condition_down_to_refresh_inventory():
    """Ansible would warn of it in the first --check of everyone who uses the inventory plugin."""
    (play,) = yaml.safe_load((ROOT / "playbooks/provision.yml").read_text())
    roles = play["tasks"][1]
    assert [task["name"] for task in (roles, *roles["block"]) if "when" in task] == []


@pytest.mark.parametrize("words", [(), ("-e", "berth_move_from=lcx1")])
def test_a_move_from_no_host_fails(tmp_path, words):
    done = run_ansible(tmp_path, "ansible-playbook", "-i", "lxc1,", "berth.containers.move", *words)
    assert (done.returncode, "set berth_move_from" in done.stdout) == (2, True), done.stderr
