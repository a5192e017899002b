"""PostgreSQL, with its data in a mount and a client writing, moves from LXC 5 to LXC 7."""

import lab
import pytest
from lab.images import image
from lab.recipes.database import POSTGRESQL
from support.lxc_host import LxcHost
from support.moves import Mover

pytestmark = pytest.mark.matrix
PSQL = "lxc-attach -n db --clear-env -- runuser -u postgres -- psql -XqAt -v ON_ERROR_STOP=1"
# The host notes a row only once the server has confirmed its commit.
CLIENT = f"""\
cd /; n=0
while n=$((n + 1)); do
  echo "INSERT INTO ledger VALUES ($n, repeat(md5('$n'), 30)); SELECT $n; SELECT pg_sleep(0.01);"
done | {PSQL} > /srv/confirmed
"""


@pytest.fixture(scope="module")
def hosts():
    with lab.running("move-from", "lxc-bookworm") as source, lab.running("move-to", "lxc-forky") as target:
        yield LxcHost(source), LxcHost(target)


def test_no_committed_row_is_lost(hosts, tmp_path):
    source, target = hosts
    assert [guest.sh("lxc-start --version")[0] for guest in hosts] == ["5", "7"]
    source.sh(
        "mkdir -p /srv/root; tar -C /srv/root --numeric-owner -x", stdin=(image(POSTGRESQL) / "root.tar").read_bytes()
    )
    source.sh("mv /srv/root/var/lib/postgresql /srv/db; mkdir /srv/root/var/lib/postgresql")
    options = {
        "unprivileged": False,
        "mounts": {"/var/lib/postgresql": {"source": "/srv/db"}},
        "wait_for": {"command": "pg_isready"},
    }
    common = {"lxc.include": "/usr/share/lxc/config/common.conf"}
    source.apply(name="db", template="none", directory="/srv/root", container_config=common, **options)
    source.sh(f"{PSQL} -c 'CREATE TABLE ledger (id integer PRIMARY KEY, note text)'")
    source.write("/srv/client", CLIENT)
    source.sh("setsid sh /srv/client </dev/null >/dev/null 2>/srv/ended &")
    source.wait_for("grep -qx 20 /srv/confirmed")
    before = len(source.read("/srv/confirmed").split())

    move = Mover(source, target, tmp_path)
    moved = move(container="db", stop_timeout=120, remove_source=True, verify_command="pg_isready")
    confirmed = source.read("/srv/confirmed").split()
    rows = target.sh(f"{PSQL} -c 'SELECT id FROM ledger WHERE note = repeat(md5(id::text), 30) ORDER BY id'").split()
    print(f"{len(confirmed)} rows confirmed, {before} before the move; stopped for {moved['stopped']} s")
    assert "terminating connection" in source.read("/srv/ended")  # the client wrote until the stop
    assert len(confirmed) > before
    assert rows[: len(confirmed)] == confirmed
    assert target.sh(f"{PSQL} -c 'INSERT INTO ledger VALUES (0) RETURNING id'") == "0"
    assert (moved["left_behind"], target.sh("ls /var/lib/lxc/db/rootfs/var/lib/postgresql")) == ([], "")
    assert (source.sh("ls /var/lib/lxc"), source.succeeds("ls /srv/db/*/main/PG_VERSION")) == ("", True)
