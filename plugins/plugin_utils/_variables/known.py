"""The variables that each playbook and role takes. A role's variables are those of its argument spec."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

import yaml

from ...module_utils._host.errors import check_known

ROOT = Path(__file__).resolve().parents[3]
ROLES = ("cgroup_driver", "lxc_container", "lxc_host")

# A playbook's own variables, without berth_PLAYBOOK_. A name that ends in ? is a boolean.
_OWN = {
    "adopt": "containers dir lxc_paths",
    "audit": "backup_max_age cgroup_mode dying_max fail_on kubernetes lxc lxc_path report_dir timeout",
    "backup": """containers dest keep_daily keep_last keep_monthly keep_weekly lxc_path max_freeze min_interval mounts?
        timeout verify verify_command verify_timeout work_dir before_command exclude init? lock_timeout password
        password_file repository secret_environment""",
    "cleanup": "containers? engines exclude keep_last kinds labels min_age pinned",
    "move": """container from lxc_path remove_source? resume_after skip_mounts stop_timeout to to_lxc_path
        verify_command verify_timeout""",
    "provision": "",
    "restore": "at containers drill? from_host list? paths replace? skip_mounts stop_timeout to",
    "status": "containers disk_timeout lxc_path",
    "switch_cgroup_driver": "",
    "switch_cgroup_mode": "",
    "update": """containers keep lxc_path max_freeze max_rollback_age serial stop_timeout tasks timeout verify_command
        verify_timeout""",
}
_LIST = "lxc_container_list lxc_container_defaults lxc_container_profiles"
# What else a playbook reads: the variables of a role or of another playbook, or a variable by its full name.
_SHARED = {
    "audit": f"berth_cleanup_exclude berth_metrics_dir {_LIST} lxc_container_network_profiles",
    "backup": f"berth_metrics_dir {_LIST}",
    "cleanup": "berth_metrics_dir",
    "provision": "lxc_host lxc_container",
    "restore": "backup lxc_host lxc_container_network_profiles",
    "status": f"berth_metrics_dir {_LIST} lxc_container_network_profiles",
    "switch_cgroup_driver": "cgroup_driver",
    "switch_cgroup_mode": "cgroup_driver berth_cgroup_mode berth_cgroup_mode_force?",
    "update": "lxc_container_list lxc_container_defaults lxc_container_profiles",
}
# The collection sets these itself.
_RESULTS = """berth_audit_result berth_backup_result berth_cleanup_cgroups berth_cleanup_collected berth_restore_result
    cgroup_driver_force cgroup_driver_mode cgroup_driver_outcome lxc_container_host lxc_container_result"""


@lru_cache(maxsize=None)
def variables_of(reader: str) -> dict[str, bool]:
    """The variables of a playbook or role, each with whether it is a boolean."""
    check_known("playbook or role", [reader], [*_OWN, *ROLES])
    if reader in ROLES:
        text = (ROOT / "roles" / reader / "meta/argument_specs.yml").read_bytes()
        specs = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["argument_specs"]
        return {name: option["type"] == "bool" for name, option in specs["main"]["options"].items()}
    found = {"berth_hosts": False}
    for name in (*(f"berth_{reader}_{own}" for own in _OWN[reader].split()), *_SHARED.get(reader, "").split()):
        found.update(variables_of(name) if name in (*_OWN, *ROLES) else {name.rstrip("?"): name.endswith("?")})
    return found


def is_known(name: str) -> bool:
    """Whether any playbook or role reads or sets the variable."""
    published = [f"berth_{playbook}" for playbook in _OWN]
    return name in (*_RESULTS.split(), *published) or any(name in variables_of(each) for each in (*_OWN, *ROLES))
