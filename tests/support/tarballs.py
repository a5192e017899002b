"""Small backups, built in memory."""

import io
import json
import os
import tarfile

CONFIG = "lxc.uts.name = a\nlxc.rootfs.path = dir:/lxc/a/rootfs\nlxc.mount.entry = /srv/data data none bind 0 0\n"


def packed(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def backup(mode="w:gz", record='{"format": 1}', file="rootfs/file", **fields):
    usual = {"format": 1, "name": "a", "lxc_path": "/lxc", "folder": "/lxc/a", "host": os.uname().nodename}
    manifest = json.dumps({**usual, "created": "2026-01-01T00:00:00.000000Z", **fields})
    return packed({"backup.json": manifest, "config": CONFIG, "berth.json": record, file: "x"}, mode)
