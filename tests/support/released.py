"""The releases: their code, what they stored, and their public interfaces as lists of facts."""

import importlib
import io
import json
import re
import subprocess
import tarfile
from pathlib import Path

import yaml
from lab.guest import CODE, Guest

ROOT = Path(__file__).resolve().parents[2]
COMMITS = {
    "0.1.0": "1cbeb23dff3c0cdb78ae2e7dbaf59d05525e3096",
    "0.2.0": "91cbf40904fc17416fb28a5554b18ecfe5d6c926",
}
FIXTURES = ROOT / "tests/fixtures"
SHOW_STATS = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
PLUGINS = "ansible_collections.berth.containers.plugins"


def install(directory, version):
    """Unpacks a release from the git history, and returns the path to use as ANSIBLE_COLLECTIONS_PATH."""
    with tarfile.open(fileobj=io.BytesIO(_tarball(version))) as archive:
        archive.extractall(directory)
    return str(directory)


class ReleasedGuest(Guest):
    """The same guest, on which `module` runs the modules of a release."""

    def __init__(self, guest, version):
        super().__init__(guest.name)
        self._code = f"{CODE}-{version}"
        guest.module_command("lxc_container_info")  # uploads Ansible's module_utils
        self.sh(f"mkdir -p {self._code}; cd {self._code}; ln -sfn {CODE}/ansible .; tar -x", stdin=_tarball(version))

    def module_command(self, name):
        return f"env PYTHONPATH={self._code} python3 -m {PLUGINS}.modules.{name}"


def _tarball(version):
    command = ["git", "archive", "--prefix=ansible_collections/berth/containers/", COMMITS[version]]
    packed = subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
    assert packed.returncode == 0, f"this test needs the full history (git fetch --unshallow): {packed.stderr!r}"
    return packed.stdout


def promised(version):
    """The frozen `interface` of a release."""
    return (FIXTURES / f"interface-{version}.txt").read_text().splitlines()


def lost_values(old, new, path=""):
    """The paths at which `new` lacks a key of `old`, or has another value. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [lost for key in old for lost in lost_values(old[key], new.get(key, KeyError), f"{path}/{key}")]
    return [] if old == new else [path]


def lost_stats(playbook, stats):
    """The keys that a release published for a host and that `stats` lacks."""
    facts = (fact for version in COMMITS for fact in promised(version))
    keys = {fact.split()[-1] for fact in facts if fact.startswith(f"stat berth_{playbook} ")}
    assert keys
    nested = {f"{key}.{inner}" for key, value in stats.items() if isinstance(value, dict) for inner in value}
    return keys - set(stats) - nested


def interface(root):
    """What a playbook can rely on in the collection at `root`, one fact a line."""
    for path in sorted(root.glob("plugins/modules/*.py")):
        module = importlib.import_module(f"{PLUGINS}.modules.{path.stem}")
        yield from _options(f"module {path.stem} option ", module.ARGUMENT_SPEC)
        yield from _returns(f"module {path.stem} returns ", yaml.safe_load(module.RETURN))
    for kind in ("connection", "filter", "inventory"):
        for path in sorted(root.glob(f"plugins/{kind}/*.py")):
            plugin = importlib.import_module(f"{PLUGINS}.{kind}.{path.stem}")
            documented = yaml.safe_load(getattr(plugin, "DOCUMENTATION", "{}"))
            yield from _options(f"{kind} {path.stem} option ", documented.get("options") or {})
            yield from _returns(f"{kind} {path.stem} returns ", yaml.safe_load(getattr(plugin, "RETURN", "{}")))
    for path in sorted(root.glob("roles/*/meta/argument_specs.yml")):
        variables = yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"]
        yield from _options(f"role {path.parents[1].name} variable ", variables)
    for path in sorted(root.glob("playbooks/*.yml")):
        text = path.read_text()
        for name, default in sorted(set(re.findall(r"\b(berth_\w+) \| default\((.*?)\)", text))):
            if not re.search(rf"register: {name}\b", text):
                yield f"playbook {path.stem} variable {name} default {default}"
        for name in sorted(set(re.findall(r"\bdata:\s+(berth_\w+):", text))):
            yield f"playbook {path.stem} publishes {name}"


def _options(prefix, options):
    for name, option in sorted(options.items()):
        subject = f"{prefix}{name}"
        yield f"{subject} {'required' if option.get('required') else 'optional'}"
        yield f"{subject} type {option.get('type', 'str')}"
        yield f"{subject} default {json.dumps(option.get('default'))}"
        if "elements" in option:
            yield f"{subject} elements {option['elements']}"
        yield from (f"{subject} alias {alias}" for alias in option.get("aliases", ()))
        yield from (f"{subject} choice {choice}" for choice in option.get("choices", ()))
        yield from (f"{subject} set-by {variable['name']}" for variable in option.get("vars", ()))
        yield from _options(f"{subject}.", option.get("options") or option.get("suboptions") or {})


def _returns(prefix, keys):
    for name, key in sorted(keys.items()):
        yield f"{prefix}{name} type {key['type']}"
        yield from _returns(f"{prefix}{name}.", key.get("contains") or {})
