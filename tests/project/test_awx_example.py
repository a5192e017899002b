"""Holds the example AWX project against the collection, and against what AWX and ansible-builder accept."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.berth.containers.plugins.filter.audit_findings import audit_findings
from support.manual import playbook_variables

ROOT = Path(__file__).resolve().parents[2]
PROJECT = ROOT / "examples/awx"


@pytest.mark.parametrize("playbook", sorted(ROOT.glob("playbooks/*.yml")), ids=lambda path: path.stem)
def test_every_playbook_has_a_wrapper(playbook):
    (play,) = yaml.safe_load((PROJECT / playbook.name).read_text())
    assert play["ansible.builtin.import_playbook"] == f"berth.containers.{playbook.stem}"


@pytest.mark.parametrize("path", sorted(PROJECT.glob("surveys/*.json")), ids=lambda path: path.stem)
def test_a_survey_is_well_formed_and_asks_for_what_its_playbook_reads(path):
    survey = json.loads(path.read_text())
    assert set(survey) == {"name", "description", "spec"}
    playbook = (ROOT / f"playbooks/{path.stem}.yml").read_text()
    known = set(re.findall(r"\bberth_\w+", playbook))
    for role in re.findall(r"name: berth\.containers\.(\w+)", playbook):
        specs = yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text())
        known.update(specs["argument_specs"]["main"]["options"])
    for question in survey["spec"]:
        assert question["variable"] in known
        assert set(question) >= {"type", "question_name", "required"}
        assert question["type"] == "text" or set(question["default"].splitlines()) <= set(question["choices"])


@pytest.mark.parametrize("path", sorted(PROJECT.glob("surveys/*.json")), ids=lambda path: path.stem)
def test_nothing_changes_when_awx_drops_the_default_of_a_multiselect(path):
    for question in json.loads(path.read_text())["spec"]:
        if question["type"] == "multiselect":
            assert question["default"].splitlines() == playbook_variables(path.stem)[question["variable"]]["default"]


def test_by_default_a_host_that_was_not_read_fails_the_audit_job():
    questions = json.loads((PROJECT / "surveys/audit.json").read_text())["spec"]
    (fail_on,) = (each["default"] for each in questions if each["variable"] == "berth_audit_fail_on")
    assert audit_findings({"drivers": {"failed": True, "msg": "Missing sudo password"}}, "web", fail_on)["fails"]


def test_ansible_builder_takes_the_execution_environment(tmp_path):
    builder = Path(sys.executable).with_name("ansible-builder")
    subprocess.run([builder, "create", "-c", tmp_path, "--output-filename", "Containerfile"], cwd=PROJECT, check=True)
    assert 'ARG EE_BASE_IMAGE="registry.example.org/' in (tmp_path / "Containerfile").read_text()
    assert (tmp_path / "_build/requirements.yml").read_text() == (PROJECT / "collections/requirements.yml").read_text()
