"""What the tests of restic repositories share."""

import json

from lab import debs

KEY = "/root/restic.key"
PASSWORD = "correct-horse-battery"
LOCAL = "/srv/test/repository"
_EMPTY = "/root/empty-repository"


def with_restic(guest):
    """Installs the restic of the guest's Debian release (0.14 on 12, 0.18 on 13), and the key. sshd serves SFTP."""
    debs.install(guest, "restic")
    guest.write(KEY, f"{PASSWORD}\n", 0o600)
    return guest


def restic(guest, words, repository=LOCAL):
    return guest.sh(f"restic -q -r {repository} -p {KEY} {words}")


def create_repository(guest, directory=LOCAL):
    """Copies an empty repository, as restic takes seconds to create one."""
    guest.sh(
        f"[ -d {_EMPTY} ] || restic -q -r {_EMPTY} -p {KEY} init; mkdir -p {directory}; cp -a {_EMPTY}/. {directory}"
    )


def snapshots(guest, tag, repository=LOCAL):
    """The names of the backups that have a snapshot with this tag."""
    found = json.loads(restic(guest, f"--no-lock snapshots --json --tag {tag}", repository))
    return sorted(tag.partition("=")[2] for each in found for tag in each["tags"] if tag.startswith("backup="))


def serve_sftp_to_itself(guest):
    """Makes `vault` a name under which root reaches the guest's own sshd."""
    guest.sh("[ -e /root/.ssh/own ] || ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/own")
    guest.sh("cat /root/.ssh/own.pub >> /root/.ssh/authorized_keys")
    settings = "HostName 127.0.0.1\nIdentityFile /root/.ssh/own\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n"
    guest.write("/root/.ssh/config", f"Host vault\n{settings}")
