"""Decides, from the records of all hosts, which hosts go next and when the rollout stops."""

from __future__ import annotations

from typing import Sequence, TypedDict

from .outcome import Outcome
from .settings import RolloutSettings


class Progress(TypedDict):
    broken: list[str]
    batches: list[list[str]]
    switched_nodes: list[str]
    kubeadm_host: str


def read_progress(outcomes: Sequence[Outcome], settings: RolloutSettings) -> Progress:
    broken = [each["host"] for each in outcomes if each["status"] in ("failed", "unreachable")]
    agreeing = [each for each in outcomes if each["agrees"]]
    updates_kubeadm = agreeing and not broken and settings["update_kubeadm_config"] != "false"
    return {
        "broken": broken,
        "batches": [] if broken else _batches(outcomes, settings["batch_size"]),
        "switched_nodes": [each["node"] for each in agreeing],
        "kubeadm_host": agreeing[-1]["host"] if updates_kubeadm else "",
    }


def _batches(outcomes: Sequence[Outcome], size: int) -> list[list[str]]:
    """Order the waiting hosts: the control plane first, one node at a time, then the workers."""
    waiting = [each for each in outcomes if each["status"] == "not_reached"]
    workers = [each["host"] for each in waiting if not each["control_plane"]]
    singles = [[each["host"]] for each in waiting if each["control_plane"]]
    return singles + [workers[start : start + size] for start in range(0, len(workers), size)]
