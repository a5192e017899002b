"""What the tests of restic repositories share."""

from lab import debs

KEY = "/root/restic.key"
PASSWORD = "correct-horse-battery"


def with_restic(guest):
    """Installs the restic of the guest's Debian release (0.14 on 12, 0.18 on 13), and the key. sshd serves SFTP."""
    debs.install(guest, "restic")
    guest.write(KEY, f"{PASSWORD}\n", 0o600)
    return guest
