"""What the tests of the playbook restore share."""

import json

from . import released

# As a new installation has it.
NEW_LXC_PATH = "rm -r /var/lib/lxc; mkdir -m 755 /var/lib/lxc"


def published(done, playbook, host):
    """What a run with released.SHOW_STATS has published for the host."""
    assert "\tRUN: " in done.stdout, done.stdout
    return json.loads(done.stdout.partition("\tRUN: ")[2])[f"berth_{playbook}"][host]


def play(guest, playbook, variables, *options, status, **extra):
    """Runs a playbook with `extra` as a person types variables. Returns the stats, with the output as `stdout`."""
    words = [word for name, value in extra.items() for word in ("-e", f"berth_{playbook}_{name}={value}")]
    variables = {"ansible_become": False, **variables}
    done = guest.playbook(
        f"berth.containers.{playbook}", *options, *words, variables=variables, env=released.SHOW_STATS
    )
    stats = published(done, playbook, guest.name)
    assert (stats["status"], done.returncode) == (status, 2 * (status == "failed")), done.stdout
    return {**stats, "stdout": done.stdout}


def listed(container, time, size, host="lxc1"):
    """A sample of a backup in a result."""
    name = f"{container}-{time.replace('-', '').replace(':', '')}.tar.zst"
    fields = {"host": host, "time": time, "size": size << 20, "verified": "boot", "id": "", "error": ""}
    return {"container": container, "backup": name, "path": f"/srv/backups/{name}", **fields}


def worked_on(name, work, **fields):
    """A sample of a container in a result."""
    backup = listed(name, "2026-03-01T02:00:00Z", 180) if work else {}
    usual = {"changed": bool(work), "skipped_because": "", "old_state": ""}
    return {"name": name, "work": work, "backup": backup, **usual, **fields}


LISTING = {
    "operation": "list",
    "places": ["/srv/backups"],
    "backups": [
        listed("db", "2026-02-28T02:00:00Z", 1180),
        listed("db", "2026-03-01T02:00:00Z", 1200),
        listed("web", "2026-03-01T02:01:10Z", 180),
    ],
}
