"""What the tests of snapshots, backups and moves share."""

import json
import re
import shlex

from lab.guest import module_input

DEST = "/srv/test/backups"
# Stands in for a program. At the call whose arguments match, it kills the module that started it.
_KILLER = """#!/bin/sh
case "$*" in {pattern})
  if {condition}; then kill -9 $(cat /run/victim); exit 1; fi ;;
esac
PATH=${{PATH#*:}} exec {program} "$@"
"""
# For `killed`: the module dies as soon as the container is frozen.
ONCE_FROZEN = {"program": "lxc-freeze", "condition": '/usr/bin/lxc-freeze "$@"'}


def run(host, module, *, check=False, **options):
    result = host.module(module, options, check=check)
    assert not result.get("failed"), json.dumps(result, indent=1)
    return result


def refused(host, module, pattern, **options):
    result = host.module(module, options)
    assert result.get("failed"), result
    assert re.search(pattern, result["msg"]), result["msg"]
    return result


def snapshot(host, container="a", **options):
    (entry,) = run(host, "lxc_snapshot", containers=[container], **options)["containers"]
    return entry


def back_up(host, container="a", **options):
    (entry,) = run(host, "lxc_backup", **{"containers": [container], "dest": DEST, **options})["backups"]
    return entry


def killed(host, module, options, *, program, pattern="*", condition="true"):
    """Runs a module, and kills it when it calls the program."""
    host.write(
        f"/var/tmp/killer/{program}", _KILLER.format(pattern=pattern, condition=condition, program=program), 0o755
    )
    command = f"echo $$ > /run/victim; PATH=/var/tmp/killer:$PATH exec {host.module_command(module)}"
    done = host.run(f"sh -c {shlex.quote(command)}", stdin=module_input(module, options))
    host.sh("rm /run/victim")
    assert (done.returncode != 0, done.stdout) == (True, ""), done.stdout
    host.sh(f"rm /var/tmp/killer/{program}")


def made(name, **fields):
    """A sample of what lxc_backup returns for a container."""
    path = f"/srv/backups/{name}-20260301T020000Z.tar.zst"
    usual = {"changed": True, "path": path, "size": 180 << 20, "paused": 0.42, "verified": "boot", "pruned": []}
    usual.update(excluded=[], kept_copy=0)
    return {"name": name, **usual, "mounts_left_out": [], "left_out": [], "skipped_because": "", **fields}


MEDIA = {"path": "/media", "source": "/tank/media", "reason": "it has backup: false"}
NIGHT = {
    "changed": True,
    "backups": [
        made("db", size=1200 << 20, pruned=["/srv/backups/db-20260222T020000Z.tar.zst"], left_out=[MEDIA]),
        made("old", changed=False, skipped_because="the container is incomplete, or has no config"),
        made("web"),
    ],
}
