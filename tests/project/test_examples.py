"""Every YAML example in the docs and the modules is valid for what it uses."""

import importlib
import re
from pathlib import Path

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.berth.containers.plugins.module_utils._lxc.options import merged_options
from ansible_collections.berth.containers.plugins.module_utils._lxc.wanted import parse_containers

ROOT = Path(__file__).resolve().parents[2]
PREFIX = "berth.containers."
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("roles/*/README.md"))]
ROLE_OPTIONS = {
    name: option
    for path in ROOT.glob("roles/*/meta/argument_specs.yml")
    for name, option in yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"].items()
}
ROLE_PREFIXES = tuple(f"{path.name}_" for path in ROOT.glob("roles/*"))


def module(name):
    return importlib.import_module(f"ansible_collections.berth.containers.plugins.modules.{name}")


def examples():
    for page in PAGES:
        for number, text in enumerate(
            re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL), 1
        ):
            yield pytest.param(text, id=f"{page.relative_to(ROOT)}:{number}")
    for path in sorted(ROOT.glob("plugins/modules/*.py")):
        yield pytest.param(module(path.stem).EXAMPLES, id=path.stem)


def mappings(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from mappings(child)


def check_task(name, arguments):
    result = ArgumentSpecValidator(module(name).ARGUMENT_SPEC).validate(arguments or {})
    assert result.error_messages == []
    if name == "lxc_container_ext":
        assert parse_containers(merged_options(result.validated_parameters), "/var/lib/lxc")


@pytest.mark.parametrize("text", list(examples()))
def test_an_example(text):
    example = yaml.safe_load(text)
    assert isinstance(example, (dict, list))
    for mapping in mappings(example):
        for key, value in mapping.items():
            if str(key).startswith(PREFIX):
                check_task(key[len(PREFIX) :], value)
            elif str(key).startswith(ROLE_PREFIXES):
                assert key in ROLE_OPTIONS
        if str(mapping.get("role")).startswith(PREFIX):
            assert (ROOT / "roles" / mapping["role"][len(PREFIX) :]).is_dir()
        if "lxc_container_list" in mapping:
            arguments = {
                "containers": mapping["lxc_container_list"],
                "profile_definitions": mapping.get("lxc_container_profiles", {}),
                "network_profile_definitions": mapping.get("lxc_container_network_profiles", {}),
            }
            check_task("lxc_container_ext", {**mapping.get("lxc_container_defaults", {}), **arguments})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_names_lead_somewhere(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    known = {path.stem for pattern in ("plugins/*/*.py", "roles/*", "playbooks/*.yml") for path in ROOT.glob(pattern)}
    assert set(re.findall(r"\bberth\.containers\.([a-z_]+)", text)) <= known
