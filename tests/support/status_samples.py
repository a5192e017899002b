"""Made-up results of the module _lxc_status."""

from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.comparison import settings_drift, state_drift
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record

from . import lxc_plans


def container(name, state="running", *, findings=(), **fields):
    usual = {"ips": [], "ports": [], "os": "", "usage": {"memory": None, "disk": None}, "failed_units": None}
    usual.update(last_backup={"error": ""}, backup_age=None, restart_required=False, lxc_path="/lxc")
    return {**usual, "name": name, "state": state, "findings": [each.describe() for each in findings], **fields}


def site():
    (web,), (job,) = lxc_plans.wanted_of({"name": "web"}), lxc_plans.wanted_of({"name": "job"})
    port = settings_drift(web, lxc_plans.running(name="web", record=Record(ports=("8080:80",))), (), {})
    down = state_drift(job, lxc_plans.stopped(name="job"), ephemeral=False)
    debian = {"os": "Debian GNU/Linux 12 (bookworm)", "failed_units": [], "backup_age": 7 * 3600}
    containers = [
        container("db", ips=["10.0.3.21"], usage={"memory": 310 << 20, "disk": 3 << 29}, **debian),
        container("job", "stopped", findings=down, usage={"memory": None, "disk": 2 << 20}),
        container(
            "web",
            ips=["10.0.3.20"],
            ports=["8080:80"],
            usage={"memory": 48 << 20, "disk": 393 << 20},
            findings=port,
            **debian,
        ),
    ]
    return {"containers": containers, "compared": True, "lxc_paths": ["/lxc"]}
