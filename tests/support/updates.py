"""What the tests of the playbook update share."""


def step(*containers, **fields):
    """A sample of a step's result. Each container is a name, a status and further keys."""
    entries = [{"name": name, "lxc_path": "/lxc", "status": status, **more} for name, status, more in containers]
    return {"containers": entries, **fields}


STOPPED = "the container is stopped, and an update neither starts nor thaws a container"
MONTHLY = [
    step(("web", "due", {}), ("db", "due", {}), ("dns", "due", {}), ("old", "skipped", {"skipped_because": STOPPED})),
    step(
        ("web", "updated", {"packages": ["libssl3", "nginx"], "snapshot": "before-update-20260301T020000Z"}),
        ("db", "updated", {"packages": ["libssl3"], "snapshot": "before-update-20260301T020140Z"}),
        ("dns", "current", {}),
    ),
]
