"""What the command line says about the hosts and playbooks of this run."""

from __future__ import annotations

from pathlib import Path

from ansible import context
from ansible.inventory.manager import split_host_pattern
from ansible.parsing.dataloader import DataLoader

_COLLECTION = "berth.containers."
_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"


def limit_terms() -> list[str]:
    """The parts of --limit, with the lines of a file in place of @FILE."""
    terms: list[str] = []
    for term in split_host_pattern(context.CLIARGS.get("subset") or []):
        terms += Path(term[1:]).read_text(encoding="utf-8").split() if term.startswith("@") else [term]
    return terms


def runs_alone() -> bool:
    """Whether the run is one of the collection's playbooks, by its name or through a file that only imports it."""
    playbooks = context.CLIARGS.get("args", ())
    if len(playbooks) != 1:
        return False
    path = Path(playbooks[0]).resolve()
    if not path.is_file() or path.parent == _PLAYBOOKS:
        return path.is_file() or str(playbooks[0]).startswith(_COLLECTION)
    if b"$ANSIBLE_VAULT" in path.read_bytes()[:20]:
        return False
    first, *others = DataLoader().load_from_file(str(path))
    imported = first.get("import_playbook") or first.get("ansible.builtin.import_playbook") or ""
    return not others and str(imported).startswith(_COLLECTION)
