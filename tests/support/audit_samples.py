"""Made-up results of the audit's modules, for a fleet of any size."""

import random

SKIPPED = {"skipped": True}


def results(*, drivers=(), components=None, leaked=0, pinned=(), kept=(), limits=(), containers=()):
    removed = [{"kind": "lxc", "name": f"lxc.monitor.job-{number}"} for number in range(min(leaked, 100))]
    return {
        "drivers": {"components": components or {}, "findings": list(drivers), "cgroup_mode": "v2"},
        "leaks": {
            "summary": {"removed": leaked, "pinned": len(pinned)},
            "removed": removed,
            "pinned": list(pinned)[:100],
            "kept": list(kept),
            "problems": [],
        },
        "limits": {"findings": list(limits), "lxc_path": None},
        "lxc": {"containers": list(containers), "lxc_installed": bool(containers)},
    }


def down(name="host"):
    lost = {"unreachable": True, "msg": f"ssh: connect to host {name} port 22: No route to host"}
    return {"drivers": lost, "leaks": SKIPPED, "limits": SKIPPED, "lxc": SKIPPED}


def component(live):
    return {"live": live, "running": True, "not_applicable": None}


def driver_fault(code, reason="it is wrong", subject="kubelet"):
    return {"code": code, "subject": subject, "reason": reason, "cure": "put it right"}


def container(name, code=None, reason="it is ill", cure="cure it"):
    findings = [{"code": code, "reason": reason, "cure": cure}] if code else []
    return {"name": name, "state": "running", "findings": findings}


def limit(owner, code="written_directly"):
    return {
        "kind": "unit",
        "owner": owner,
        "limit": "memory",
        "intended": "max",
        "systemd": "max",
        "kernel": 512 << 20,
        "code": code,
        "repairable": False,
        "reason": "the value was written behind systemd's back",
        "cure": f"systemctl set-property {owner} MemoryMax=536870912",
    }


def readiness(*codes, target="Kubernetes 1.35"):
    findings = [{"code": code, "subject": "app", "reason": "it is too old", "cure": "upgrade it"} for code in codes]
    return {"readiness": {"target": target, "findings": findings}}


def pin(name, **process):
    return {"name": name, "processes": [{"pid": 812, "name": "nomad-driver-lx", "unit": "nomad.service", **process}]}


def fleet(size):
    """Results by host name; the same on every call."""
    dice = random.Random(1)
    return dict(_host(dice, number) for number in range(size))


def _host(dice, number):
    group = dice.choice(["lxc", "node", "build"])
    name = f"{group}-{number:04}.example.org"
    if dice.random() < 0.01:
        return name, down(name)
    found = {"limits": [limit(f"app{each}.service") for each in range(dice.choice([0] * 15 + [1, 3]))]}
    if group == "lxc":
        found["containers"] = [container(f"c{each}") for each in range(dice.randint(1, 40))]
        if dice.random() < 0.06:
            found["containers"] += [
                container("db", "gave_up", "its restart policy gave up", "cure the crash and use state: restarted")
            ]
        if dice.random() < 0.3:
            found.update(leaked=dice.randint(1, 9000), pinned=[pin("lxc.monitor.job-9001")])
    elif group == "node":
        split = dice.random() < 0.08
        found["components"] = {
            "containerd": component("cgroupfs" if split else "systemd"),
            "kubelet": component("systemd"),
        }
        if split:
            reason = "kubelet runs with systemd but containerd runs with cgroupfs"
            found["drivers"] = [driver_fault("driver_mismatch", reason)]
    else:
        found["components"] = {"docker": component("systemd")}
    failed = {"limits": {"failed": True, "msg": "Timed out after 300 seconds."}} if dice.random() < 0.005 else {}
    return name, {**results(**found), **failed}
