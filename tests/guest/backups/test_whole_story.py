"""Two hosts back up over SFTP to a third. Each host is wiped, and comes back from the inventory and the key."""

import json
import re
import tarfile
from contextlib import ExitStack, contextmanager
from io import BytesIO

import lab
import pytest
from lab import debs
from lab.images import image
from lab.recipes.database import POSTGRESQL
from lab.system import as_root, call
from support import released
from support.lxc_host import SET_UP, LxcHost
from support.network_host import ASK, FROM_OUTSIDE, HOST, MAKE_OUTSIDE, WEB
from support.restic import PASSWORD
from support.restores import NEW_LXC_PATH, published

pytestmark = pytest.mark.matrix
PSQL = "lxc-attach -n db --clear-env -- runuser -u postgres -- psql -XqAt -v ON_ERROR_STOP=1"
# Guests have no uplink. The vault's sshd listens on a Unix socket, to which each host gets a hard link.
SOCKET = "srv/vault.sock"
LISTEN = f"""\
mkdir -p /run/sshd
systemd-run --quiet systemd-socket-activate --listen=/{SOCKET} --accept --inetd /usr/sbin/sshd -i
"""
CONNECT = f"""\
import socket
vault = socket.socket(socket.AF_UNIX)
vault.connect("/{SOCKET}")
socket.send_fds(socket.socket(fileno=1), [b"0"], [vault.fileno()])
"""
SSH_CONFIG = """\
Host vault
  ProxyCommand python3 /root/connect.py
  ProxyUseFdpass yes
  IdentityFile /root/vault.key
  StrictHostKeyChecking no
  LogLevel ERROR
"""
# Two thirds of the image, which the database does not need.
UNUSED = re.compile(
    r"\./(usr/share/(doc|man|info|locale|i18n|perl/.*/unicore|postgresql/.*/(man|extension)|zoneinfo/(right|posix))/"
    r"|usr/lib/.*/(bitcode/|gconv/|libLLVM|libz3|llvm)|var/(cache|lib/apt|lib/dpkg)/.+/)"
)
SITE = {
    "ansible_become": False,
    "lxc_host_subnet": "10.0.3.0/24",
    "lxc_container_defaults": {"stop_timeout": 0},
    "berth_backup_repository": "sftp:root@vault:/srv/lxc",
    "berth_backup_password": PASSWORD,
    "berth_backup_init": True,
    "berth_backup_keep_last": 2,
}
WEB_SERVER = {
    **WEB,
    "name": "web",
    "stop_timeout": 0,
    "network": {"eth0": {"ipv4": "10.0.3.20/24"}},
    "ports": ["8080:80"],
}
DATABASE = {
    "name": "db",
    "image": "/srv/postgresql.tar",
    "mounts": {"/var/lib/postgresql": {"source": "/srv/db", "create": True}},
    "network": {"eth0": {"ipv4": "10.0.3.10/24"}},
    "ports": ["5432:5432"],
    "bootstrap": {"script": "pg_conftool set listen_addresses '*'; systemctl restart postgresql"},
    "wait_for": {"command": "pg_isready", "timeout": "5m"},
    "backup": {
        "exclude": ["/var/tmp"],
        "before_command": "runuser -u postgres -- psql -c checkpoint",
    },
}
SCRATCH = {"name": "scratch", "template": "busybox", "state": "stopped", "backup": {"enabled": False}}


def postgresql_image():
    packed = BytesIO()
    with tarfile.open(image(POSTGRESQL) / "root.tar") as tree, tarfile.open(fileobj=packed, mode="w") as small:
        for member in (each for each in tree if not UNUSED.match(each.name)):
            small.addfile(member, tree.extractfile(member) if member.isfile() else None)
    return packed.getvalue()


@contextmanager
def lxc_host(name, recipe, vault):
    """A host as it is handed over: with its name, a route to the vault, and restic among the packages on offer."""
    with lab.running(name, recipe) as guest:
        call(*as_root(), "ln", vault.folder / "root" / SOCKET, guest.folder / "root" / SOCKET)
        guest.sh(f"hostname {name}")
        guest.write("/root/connect.py", CONNECT)
        guest.write("/root/vault.key", (vault.folder / "key").read_bytes(), 0o600)
        guest.write("/root/.ssh/config", SSH_CONFIG)
        guest.sh("ssh vault true")
        debs.offer(guest, "restic")
        yield guest


def test_a_wiped_host_comes_back(tmp_path):
    def play(playbook, *options):
        hosts = {one.name: {"lxc_container_list": [DATABASE, WEB_SERVER, SCRATCH]}}
        hosts[two.name] = {**two.host_vars, "lxc_container_list": [WEB_SERVER]}
        (tmp_path / "site.json").write_text(json.dumps({"lxc_hosts": {"hosts": hosts, "vars": SITE}}))
        words = ("-i", str(tmp_path / "site.json"), "-vvv", *options)
        done = one.playbook(f"berth.containers.{playbook}", *words, env=released.SHOW_STATS)
        assert done.returncode == 0, done.stdout[-8000:]
        assert PASSWORD not in done.stdout
        return lambda guest: published(done, playbook, guest.name)

    def identities(guest):
        found = guest.module("lxc_container_info")["containers"]
        macs = guest.sh("cd /var/lib/lxc; grep hwaddr */config | grep -v ^scratch/")
        return macs, {each["name"]: (each["ips"], each["ports"]) for each in found}

    def page(guest):
        guest.sh(MAKE_OUTSIDE)
        guest.wait_for(f"{FROM_OUTSIDE} {ASK.format(seconds=5, target=f'{HOST}:8080')}")
        return guest.sh(f"{FROM_OUTSIDE} busybox wget -qO- http://{HOST}:8080/night")

    with ExitStack() as site, ExitStack() as first_life:
        vault = site.enter_context(lab.running("vault", "bare-bookworm"))
        vault.sh(LISTEN)
        vault.wait_for(f"test -S /{SOCKET}")
        one = first_life.enter_context(lxc_host("one", "lxc-bookworm", vault))
        two = LxcHost(site.enter_context(lxc_host("two", "lxc-trixie", vault)))
        one.sh(SET_UP)
        one.write(DATABASE["image"], postgresql_image())
        play("provision")
        one.sh(f"cd /; {PSQL} -c 'CREATE TABLE ledger (id integer PRIMARY KEY)'")
        for night in (1, 2, 3):
            one.sh(f"cd /; {PSQL} -c 'INSERT INTO ledger SELECT generate_series({night}000, {night}999)'")
            for guest in (one, two):
                guest.sh(f"lxc-attach -n web -- sh -c 'echo {night} on {guest.name} > /srv/www/night'")
            stats = play("backup")
            assert [stats(guest)["status"] for guest in (one, two)] == ["backed_up"] * 2
        before = identities(one), identities(two)
        assert [guest.sh("restic version").split()[1][:4] for guest in (one, two)] == ["0.14", "0.18"]
        listing = play("restore", "--limit", two.name)(two)["backups"]
        kept = [(each["container"], each["host"], each["verified"]) for each in listing]
        assert kept == [*[("db", "one", "read")] * 2, *[("web", "one", "read")] * 2, *[("web", "two", "read")] * 2]

        # The first host gets a bare system, and restore runs before provision.
        first_life.close()
        one = site.enter_context(lxc_host("one", "bare-bookworm", vault))
        restored = play("restore", "--limit", one.name, "-e", "berth_restore_containers=*")(one)
        assert [each["work"] for each in restored["containers"]] == ["create", "create", ""]
        # The second host loses its containers, and provision runs first.
        two.wipe()
        two.sh(NEW_LXC_PATH)
        play("provision")
        stats = play("restore", "-e", "berth_restore_containers=*")
        assert (stats(one)["status"], stats(two)["containers"][0]["work"]) == ("ok", "replace")

        assert one.sh(f"cd /; {PSQL} -c 'SELECT count(*), min(id), max(id) FROM ledger'") == "3000|1000|3999"
        assert [page(guest) for guest in (one, two)] == [f"3 on {one.name}", f"3 on {two.name}"]
        one.sh(f"{FROM_OUTSIDE} python3 -c \"import socket; socket.create_connection(('{HOST}', 5432), 30)\"")
        assert (identities(one), identities(two)) == before
        assert PASSWORD not in one.sh("journalctl --sync; journalctl -o export")

        stats = play("backup", "-e", "berth_backup_containers=web")
        assert [len(stats(guest)["backups"][0]["pruned"]) for guest in (one, two)] == [1, 1]
