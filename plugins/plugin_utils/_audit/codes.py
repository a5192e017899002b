"""The severity and the title of every finding, by its code. The audit judges by nothing else."""

from __future__ import annotations

_INCONSISTENT = ("critical", "Cgroup drivers are inconsistent")
_NOT_ENFORCED = ("critical", "Limit is not enforced")
_WILL_REVERT = ("warning", "Limit will revert")
_UNSUPPORTED = ("warning", "Limit is not supported")
_UNJUDGED = ("incomplete", "Limit cannot be judged")
_BAD_CONFIG = ("critical", "LXC config cannot be loaded")
_NO_ADDRESS = ("critical", "Containers get no address")
_NO_WAY_OUT = ("critical", "Containers cannot get out")

# A title is the same on every host, so that a fleet can be counted by it.
CODES = {
    "host": {  # the audit's own, which any source may have
        "host_unreachable": ("unreachable", "Host is unreachable"),
        "audit_unfinished": ("incomplete", "Audit did not finish"),
        "source_failed": ("incomplete", "Source cannot be read"),
        "source_warned": ("note", "Source gave a warning"),
    },
    "drivers": {
        "cri_broken": _INCONSISTENT,
        "cri_disabled": _INCONSISTENT,
        "driver_mismatch": _INCONSISTENT,
        "failing": ("critical", "Daemon keeps failing"),
        "handler_mismatch": _INCONSISTENT,
        "invalid_cgroup": ("critical", "kubelet names a cgroup that it cannot use"),
        "invalid_driver": _INCONSISTENT,
        "misplaced": _INCONSISTENT,
        "no_runtime": ("critical", "kubelet has no runtime"),
        "restart_due": _INCONSISTENT,
        "silent": ("incomplete", "Runtime does not answer"),
        "suspect_config": ("warning", "Runtime config is suspect"),
        "unknown_driver": ("incomplete", "Cgroup driver is unknown"),
        "unreadable": ("incomplete", "Runtime config cannot be read"),
    },
    "leaks": {
        "leaked": ("warning", "Leaked cgroups"),
        "pinned": ("warning", "Leaked cgroup is pinned"),
        "unjudged": ("incomplete", "Leaks cannot be judged"),
        "in_doubt": ("note", "Cgroup cannot be judged"),
    },
    "limits": {
        "controller_off": _NOT_ENFORCED,
        "ignored_key": _NOT_ENFORCED,
        "kernel_differs": _NOT_ENFORCED,
        "outside_pod": _NOT_ENFORCED,
        "only_in_cgroup": _WILL_REVERT,
        "systemd_not_told": _WILL_REVERT,
        "written_directly": _WILL_REVERT,
        "needs_v2": _UNSUPPORTED,
        "no_controller": _UNSUPPORTED,
        "daemon_silent": ("incomplete", "Runtime's limits cannot be read"),
        "config_unreadable": _UNJUDGED,
        "limits_untold": _UNJUDGED,
        "outside_cgroup": _UNJUDGED,
    },
    "lxc": {
        "address_lost": ("critical", "Static address is lost"),
        "autostart_down": ("warning", "Autostart container is down"),
        "backup_failed": ("critical", "Last backup failed"),
        "backup_too_old": ("warning", "Backup is too old"),
        "bad_config": _BAD_CONFIG,
        "bad_link": ("critical", "Network link is missing"),
        "bootstrap_unfinished": ("warning", "Bootstrap has not succeeded"),
        "gave_up": ("critical", "Restart policy gave up"),
        "half_made": ("warning", "Container is half made"),
        "held": ("warning", "Container is kept from starting"),
        "legacy_config": _BAD_CONFIG,
        "no_config": ("warning", "Container has no config"),
        "no_rootfs": ("critical", "Container has no root file system"),
        "outside_unit": ("warning", "Restart policy is not in force"),
        "restart_due": ("warning", "Change waits for a restart"),
        "runs_elsewhere": ("warning", "Container runs under another name"),
        "unreadable": ("incomplete", "Container cannot be read"),
        # Of the host.
        "autostart_off": ("critical", "Containers do not start at boot"),
        "dhcp_blocked": _NO_ADDRESS,
        "forwarding_blocked": _NO_WAY_OUT,
        "forwarding_off": _NO_WAY_OUT,
        "network_service_off": ("critical", "Ports and names are not kept up"),
        "network_unreadable": ("incomplete", "Network cannot be read"),
        "no_dhcp": _NO_ADDRESS,
        "no_nat": _NO_WAY_OUT,
    },
    "readiness": {
        "limit_lost": ("critical", "An LXC limit cannot be carried over"),
        "cgroup_v1": ("critical", "Node is on cgroup v1"),
        "cri_disabled": ("critical", "Runtime serves no CRI"),
        "dockershim": ("critical", "Kubelet uses dockershim"),
        "driver_mismatch": ("critical", "Kubelet and its runtime differ"),
        "lxc_v1_keys": ("critical", "LXC config has keys of v1"),
        "missing_controller": ("critical", "Controller is missing"),
        "old_containerd": ("critical", "containerd is too old"),
        "old_guest_systemd": ("critical", "Guest's systemd is too old for v2"),
        "old_jvm": ("critical", "JVM is too old for v2"),
        "old_kernel": ("critical", "Kernel is too old for v2"),
        "old_nodejs": ("critical", "Node.js is too old for v2"),
        "old_program": ("critical", "Program is too old for v2"),
        "removed_setting": ("critical", "containerd has a removed setting"),
        "v1_mount": ("critical", "Container mounts a path of v1"),
        "beyond_table": ("incomplete", "Target's needs are not known"),
        "unread": ("incomplete", "Readiness cannot be told"),
        "below_advised": ("warning", "Version is below the advised"),
        "cgroup_v1_allowed": ("warning", "Kubelet is set to allow v1"),
        "cgroupfs_driver": ("warning", "Driver is not systemd"),
        "deprecated_setting": ("warning", "containerd has a deprecated setting"),
        "docker_driver_flips": ("warning", "Docker's driver will change"),
        "end_of_life": ("warning", "containerd is out of support"),
        "group_oom_kill": ("warning", "OOM kills will end whole containers"),
        "lxc_v1_limits": ("warning", "LXC limits need translating"),
        "planned_release": ("warning", "Target is not released"),
        "unaware_of_v2": ("warning", "Workload may not know v2"),
        "untested_containerd": ("warning", "containerd is not recommended"),
    },
}
# Results that were saved by another release may hold a code that this one lacks.
_UNKNOWN = ("incomplete", "Finding is not understood")


def meaning(source: str, code: str) -> tuple[str, str]:
    """The severity and the title."""
    return CODES[source].get(code) or CODES["host"].get(code, _UNKNOWN)
