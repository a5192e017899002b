"""Every finding code, with its severity and title. Codes are public and never change."""

from __future__ import annotations

from typing import NamedTuple

SEVERITIES = ("unreachable", "critical", "incomplete", "warning", "note")  # worst first
UNREACHABLE, CRITICAL, INCOMPLETE, WARNING, NOTE = SEVERITIES


class Code(NamedTuple):
    severity: str
    title: str  # the same on every host, so that the audit can count hosts by title
    cure: str = ""  # only in DRIVERS, where the fix depends on the code alone
    verdict: str = ""  # only in LIMITS


# The audit's own codes, which can occur with any source.
AUDIT = {
    "host_unreachable": Code(UNREACHABLE, "Host is unreachable"),
    "audit_unfinished": Code(INCOMPLETE, "Audit did not finish"),
    "metrics_unwritten": Code(INCOMPLETE, "Metrics cannot be written"),
    "source_failed": Code(INCOMPLETE, "Source cannot be read"),
    "not_read": Code(NOTE, "Containers of another manager were not read"),
    "source_warned": Code(NOTE, "Source gave a warning"),
}

_INCONSISTENT = "Cgroup drivers are inconsistent"
_CORRECT = "Correct the setting named."
_SWITCH = "Correct the setting named, or switch the driver."
DRIVERS = {
    "cri_broken": Code(CRITICAL, _INCONSISTENT, _SWITCH),
    "cri_disabled": Code(CRITICAL, _INCONSISTENT, "Enable CRI; for containerd, switch the driver with enable_cri."),
    "driver_mismatch": Code(CRITICAL, _INCONSISTENT, _SWITCH),
    "failing": Code(CRITICAL, "Daemon keeps failing", "Read the unit's journal and fix the cause, or stop the unit."),
    "handler_mismatch": Code(CRITICAL, _INCONSISTENT, _SWITCH),
    "invalid_cgroup": Code(CRITICAL, "kubelet names a cgroup that it cannot use", _CORRECT),
    "invalid_driver": Code(CRITICAL, _INCONSISTENT, _SWITCH),
    "misplaced": Code(CRITICAL, _INCONSISTENT, "Restart the listed containers, or delete the listed pods."),
    "no_runtime": Code(CRITICAL, "kubelet has no runtime", "Install the runtime, or correct kubelet's endpoint."),
    "restart_due": Code(CRITICAL, _INCONSISTENT, "Restart the daemon when its containers may be interrupted."),
    "silent": Code(INCOMPLETE, "Runtime does not answer", "Read the daemon's journal, and restart it if it hangs."),
    "stray_process": Code(CRITICAL, _INCONSISTENT, "Kill the listed processes and their shims, or reboot the node."),
    "suspect_config": Code(WARNING, "Runtime config is suspect", _CORRECT),
    "unknown_driver": Code(INCOMPLETE, "Cgroup driver is unknown", "Compare the drivers by hand, or run a switch."),
    "unreadable": Code(INCOMPLETE, "Runtime config cannot be read", "The driver is unknown until this error is fixed."),
}

DYING_MAX = 1000  # the default threshold of the finding dying
LEAKS = {
    "leaked": Code(WARNING, "Leaked cgroups"),
    "dying": Code(WARNING, "Many cgroups are dying"),
    "pinned": Code(WARNING, "Leaked cgroup is pinned"),
    "unjudged": Code(INCOMPLETE, "Leaks cannot be checked"),
    "in_doubt": Code(NOTE, "Cgroup cannot be checked"),
}

_NOT_ENFORCED = Code(CRITICAL, "Limit is not enforced", verdict="not_enforced")
_WILL_REVERT = Code(WARNING, "Limit will revert", verdict="will_revert")
_UNSUPPORTED = Code(WARNING, "Limit is not supported", verdict="unsupported")
_UNCHECKED = Code(INCOMPLETE, "Limit cannot be checked", verdict="unknown")
LIMITS = {
    "enforced": Code(NOTE, "Limit is enforced", verdict="enforced"),
    "controller_off": _NOT_ENFORCED,
    "ignored_key": _NOT_ENFORCED,
    "kernel_differs": _NOT_ENFORCED,
    "outside_pod": _NOT_ENFORCED,
    "only_in_cgroup": _WILL_REVERT,
    "systemd_not_told": _WILL_REVERT,
    "written_directly": _WILL_REVERT,
    "needs_v2": _UNSUPPORTED,
    "no_controller": _UNSUPPORTED,
    "daemon_silent": Code(INCOMPLETE, "Runtime's limits cannot be read", verdict="unknown"),
    "config_unreadable": _UNCHECKED,
    "limits_untold": _UNCHECKED,
    "outside_cgroup": _UNCHECKED,
}

_BAD_CONFIG = Code(CRITICAL, "LXC config cannot be loaded")
_NO_ADDRESS = Code(CRITICAL, "Containers get no address")
_NO_OUTBOUND = Code(CRITICAL, "Containers have no outbound access")
_UNNAMED = Code(WARNING, "Container has more than its entry names")
# The differences between a container and its entry in lxc_container_list.
DRIFT = {
    "missing": Code(WARNING, "Listed container is missing"),
    "not_applied": Code(WARNING, "Entry is not applied"),
    "not_running": Code(WARNING, "Listed container is not running"),
    "other_release": Code(WARNING, "Container has another release"),
    "other_state": Code(WARNING, "Container is in another state"),
    "unnamed_device": _UNNAMED,
    "unnamed_interface": _UNNAMED,
    "unnamed_mount": _UNNAMED,
    "unnamed_port": _UNNAMED,
    "weakened": Code(WARNING, "Confinement is weakened"),
}
LXC = {
    "address_lost": Code(CRITICAL, "Static address is lost"),
    "autostart_down": Code(WARNING, "Autostart container is down"),
    "backup_damaged": Code(WARNING, "Backup is damaged"),
    "backup_failed": Code(CRITICAL, "Last backup failed"),
    "backup_too_old": Code(WARNING, "Backup is too old"),
    "backup_unchecked": Code(WARNING, "Backups cannot be checked"),
    "bad_config": _BAD_CONFIG,
    "bad_link": Code(CRITICAL, "Network link is missing"),
    "bootstrap_unfinished": Code(WARNING, "Bootstrap has not succeeded"),
    "degraded": Code(WARNING, "Container has failed units"),
    "gave_up": Code(CRITICAL, "Restart policy gave up"),
    "half_made": Code(WARNING, "Container is incomplete"),
    "held": Code(WARNING, "Container is kept from starting"),
    "legacy_config": _BAD_CONFIG,
    "no_config": Code(WARNING, "Container has no config"),
    "no_rootfs": Code(CRITICAL, "Container has no root file system"),
    "outside_unit": Code(WARNING, "Restart policy is not in effect"),
    "privileged": Code(NOTE, "Container is privileged"),
    "privileged_nesting": Code(WARNING, "Privileged container allows nesting"),
    "restart_due": Code(WARNING, "Change waits for a restart"),
    "runs_elsewhere": Code(WARNING, "Container runs under another name"),
    "units_unknown": Code(WARNING, "Container's systemd does not answer"),
    "unreadable": Code(INCOMPLETE, "Container cannot be read"),
    **DRIFT,
    "list_unreadable": Code(WARNING, "Container list cannot be read"),
    "unlisted": Code(NOTE, "Container is not in the list"),
    # Of the host.
    "autostart_off": Code(CRITICAL, "Containers do not start at boot"),
    "dhcp_blocked": _NO_ADDRESS,
    "forwarding_blocked": _NO_OUTBOUND,
    "forwarding_off": _NO_OUTBOUND,
    "network_service_off": Code(CRITICAL, "Ports and DNS are not maintained"),
    "network_unreadable": Code(INCOMPLETE, "Network cannot be read"),
    "no_dhcp": _NO_ADDRESS,
    "no_lxcfs": Code(NOTE, "Containers do not see their limits"),
    "no_nat": _NO_OUTBOUND,
    "port_blocked": Code(WARNING, "Firewall closes a published port"),
    "port_conflict": Code(WARNING, "Published port is also in use on the host"),
    "port_too_wide": Code(CRITICAL, "Published port ignores a firewall rule"),
    "ports_unpublished": Code(CRITICAL, "Ports are not published"),
}

READINESS = {
    "limit_lost": Code(CRITICAL, "An LXC limit cannot be carried over"),
    "cgroup_v1": Code(CRITICAL, "Node is on cgroup v1"),
    "cri_disabled": Code(CRITICAL, "Runtime serves no CRI"),
    "dockershim": Code(CRITICAL, "Kubelet uses dockershim"),
    "driver_mismatch": Code(CRITICAL, "Kubelet and its runtime differ"),
    "lxc_removed_keys": Code(CRITICAL, "LXC config has keys that the target rejects"),
    "lxc_v1_keys": Code(CRITICAL, "LXC config has cgroup v1 keys"),
    "missing_controller": Code(CRITICAL, "Controller is missing"),
    "old_containerd": Code(CRITICAL, "containerd is too old"),
    "old_guest_systemd": Code(CRITICAL, "Guest's systemd is too old for v2"),
    "old_jvm": Code(CRITICAL, "JVM is too old for v2"),
    "old_kernel": Code(CRITICAL, "Kernel is too old for v2"),
    "old_nodejs": Code(CRITICAL, "Node.js is too old for v2"),
    "old_program": Code(CRITICAL, "Program is too old for v2"),
    "removed_setting": Code(CRITICAL, "containerd has a removed setting"),
    "v1_mount": Code(CRITICAL, "Container mounts a cgroup v1 path"),
    "beyond_table": Code(INCOMPLETE, "Target's requirements are unknown"),
    "unread": Code(INCOMPLETE, "Readiness cannot be checked"),
    "below_advised": Code(WARNING, "Version is older than recommended"),
    "cgroup_v1_allowed": Code(WARNING, "Kubelet is set to allow v1"),
    "cgroupfs_driver": Code(WARNING, "Driver is not systemd"),
    "deprecated_setting": Code(WARNING, "containerd has a deprecated setting"),
    "docker_driver_flips": Code(WARNING, "Docker's driver will change"),
    "end_of_life": Code(WARNING, "containerd is out of support"),
    "group_oom_kill": Code(WARNING, "OOM kills will end whole containers"),
    "lxc_v1_limits": Code(WARNING, "LXC limits need translating"),
    "planned_release": Code(WARNING, "Target is not released"),
    "unaware_of_v2": Code(WARNING, "Workload may not support v2"),
    "untested_containerd": Code(WARNING, "containerd is not recommended"),
}

BY_SOURCE = {"host": AUDIT, "drivers": DRIVERS, "leaks": LEAKS, "limits": LIMITS, "lxc": LXC, "readiness": READINESS}
