"""What the tasks of a rolling switch register."""

from pathlib import Path

import yaml
from ansible_collections.berth.containers.plugins.plugin_utils._rollout.settings import parse_settings

DEFAULTS = yaml.safe_load((Path(__file__).resolve().parents[2] / "roles/cgroup_driver/defaults/main.yml").read_text())
SKIPPED = {"changed": False, "skipped": True}


def settings(host_count=10, playbook_dir="/nonexistent", mode=None, **variables):
    given = {f"cgroup_driver_{name}": value for name, value in variables.items()}
    return parse_settings({**DEFAULTS, **given}, host_count, playbook_dir, mode and {"mode": mode})


def plan(in_cluster=True, **changes):
    """The plan for a node n1 whose kubelet must be restarted."""
    return {
        "components": {"kubelet": {"in_cluster": in_cluster, "node_name": "n1"}},
        "files": ["/var/lib/kubelet/config.yaml"],
        "restarted": ["kubelet"],
        "disrupted": [],
        "recovered": None,
        "problems": [],
        **changes,
    }


def boot(**changes):
    """What cgroup_mode returns for that node on its way to v2."""
    return {
        "changed": True,
        "components": {"kubelet": {"in_cluster": True, "node_name": "n1", "configured": "cgroupfs"}},
        "files": ["/boot/grub/grub.cfg"],
        "disrupted": [{"kind": "pod", "name": "a/web"}],
        "configured": "v2",
        "live": "hybrid",
        "boot_loader": "grub",
        "reboot_required": True,
        "unverified": True,
        **changes,
    }


def cluster(control_plane=False, **peers):
    """Each peer is given by whether it is Ready."""
    return {
        "node": {"name": "n1", "ready": True, "cordoned": False, "control_plane": control_plane},
        "peers": [{"name": name, "ready": ready} for name, ready in peers.items()],
    }
