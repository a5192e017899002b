"""The file with a host's `lxc_container_list` that the playbook adopt writes."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from typing import Any, Mapping, Sequence

import yaml

from ...module_utils._host.errors import BerthError
from ...module_utils._lxc.definition import Definition, without_secrets

_HEADER = "---\n# Written by berth.containers.adopt, and yours to edit.\nlxc_container_list:\n"
_TEMPLATE = re.compile(r"\{[{%#]|^#jinja2:")


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """Indents lists, as yamllint expects."""
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Ansible would run text that looks like a template, on the controller."""
        return self.represent_scalar("!unsafe", text) if _TEMPLATE.search(text) else self.represent_str(text)


_Dumper.add_representer(str, _Dumper.represent_text)


def list_text(containers: Sequence[Mapping[str, Any]], *, secrets: bool = True) -> str:
    """`containers` are those of _lxc_definitions. Each entry has its notes above it, as comments."""
    lines = []
    for container in containers:
        definition = Definition(container["definition"], container["notes"])
        entry, notes = definition if secrets else without_secrets(definition)
        # Escaped, because a note may quote a character that YAML takes for a line break.
        lines += [f"# {note.encode('unicode_escape').decode()}" for note in notes]
        lines += yaml.dump([entry], Dumper=_Dumper, sort_keys=False, width=sys.maxsize).splitlines()
    return _HEADER + "".join(f"  {line}\n" for line in lines)


def list_path(directory: str, host: str) -> str:
    """Raises if a file there would hide other variables of the host."""
    if "/" in host or host in (".", ".."):
        raise BerthError(f"the host's name {host!r} cannot be the name of a directory; give the host an alias")
    own = os.path.join(os.path.abspath(os.path.expanduser(directory)), host)
    for file in () if os.path.isdir(own) else (own + suffix for suffix in ("", ".yml", ".yaml", ".json")):
        if os.path.lexists(file):
            raise BerthError(
                f"Ansible would no longer read {file} beside a directory {host}; move that file to {own}/main.yml, "
                "or set berth_adopt_dir"
            )
    return os.path.join(own, "lxc_containers.yml")


def create_file(path: str, text: str) -> None:
    """Creates the whole file or nothing, for its owner alone. Raises if the name exists."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # Ansible ignores a hidden file that a killed run leaves.
    with tempfile.NamedTemporaryFile(dir=os.path.dirname(path), prefix=".berth-", suffix=".tmp") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
        os.link(file.name, path)
