"""A host with containers that were created by hand is adopted, and comes back on a second host from the result."""

import json
from pathlib import Path

import lab
import pytest
from support import released
from support.awx import Project
from support.lxc_host import LxcHost
from support.restores import published

SECRET = "s3cret-of-the-app"
TEMPLATE = "{{ 7 * 7 }} {% raw %}"
NIC = "lxc.net.0.type = veth\nlxc.net.0.link = lxcbr0\nlxc.net.0.flags = up\nlxc.net.0.hwaddr = 00:16:3e:00:01:{:02x}\n"
IDS = "lxc.idmap = u 0 {0} 65536\nlxc.idmap = g 0 {0} 65536\n"
GRANT = "echo root:3000000:65536 | tee -a /etc/subuid >> /etc/subgid"
CONFIGS = {
    "static": "lxc.net.0.ipv4.address = 10.0.3.20/24\nlxc.net.0.ipv4.gateway = 10.0.3.1\n",
    "parked": "lxc.net.0.ipv4.address = 10.0.3.21/24\n",
    "includes": "lxc.include = /srv/test/site.conf\n",
    "local": "lxc.include = /var/lib/lxc/local/more.conf\nlxc.tty.max = 1\nlxc.tty.max = 2\n",
    "mounts": (
        "lxc.mount.entry = /srv/test/data data none bind,create=dir 0 0\n"
        "lxc.mount.entry = /srv/test/logs logs none bind,noexec,create=dir 0 0\n"
    ),
    "hooks": f"lxc.hook.pre-start = /srv/test/hook\nlxc.environment = A={SECRET}\nlxc.environment = B={TEMPLATE}\n",
    "limits": "lxc.cgroup2.memory.max = 256M\nlxc.prlimit.nofile = 512\n",
    "mapped": IDS.format(3000000),
    "boots": "lxc.start.auto = 1\nlxc.start.order = 5\nlxc.cap.drop =\nlxc.cap.drop = sys_time\n",
    "elsewhere": "lxc.uts.name = www\n",
}
RUNNING = ("static", "mounts", "hooks", "elsewhere")
# The README's, with a bootstrap.
SITE = {
    "ansible_become": False,
    "lxc_container_profiles": {"debian": {"template": "download", "template_options": {"dist": "debian"}}},
    "lxc_container_defaults": {"profile": "debian", "bootstrap": {"script": "true"}, "idmap": "shared"},
    "berth_backup_dest": "/srv/backups",
}
FILES = "find /var/lib/lxc /srv/test -name rootfs -prune -o -type f -exec md5sum {} + | sort"


def lxc_path(name):
    return "/srv/test/lxc" if name == "elsewhere" else "/var/lib/lxc"


def create_by_hand(host):
    host.write("/srv/test/site.conf", "lxc.pty.max = 9\n")
    host.write("/srv/test/hook", "#!/bin/sh\n", 0o755)
    host.sh(f"{GRANT}; cd /srv/test; mkdir lxc data logs; echo data > data/file; echo log > logs/file")
    script = ""
    for number, (name, lines) in enumerate(CONFIGS.items()):
        base = NIC.format(number) + (lines if name == "mapped" else "")
        script += f"printf %s '{base}' > /root/base; lxc-create -P {lxc_path(name)} -n {name} -t quick -f /root/base\n"
        script += "" if name == "mapped" else f"printf %s '{lines}' >> {lxc_path(name)}/{name}/config\n"
    script += "echo lxc.pty.max = 7 > /var/lib/lxc/local/more.conf\n"
    script += "sed -i /udhcpc/d /var/lib/lxc/static/rootfs/etc/init.d/rcS\n"
    host.sh(script + "".join(f"lxc-start -P {lxc_path(name)} -n {name}\n" for name in RUNNING))


def definitions(host):
    found = host.module("_lxc_definitions", {"secrets": True})["containers"]
    assert [each["notes"] for each in found] == [[]] * len(CONFIGS)
    return {each["name"]: each["definition"] for each in found}


@pytest.fixture
def play(tmp_path):
    """Runs a playbook with the adopted list of `like`. No run may print the secret, however verbose."""

    def run(guest, playbook, *options, like=None):
        listed = ("-e", f"@{tmp_path}/{like.name}/lxc_containers.yml") if like else ()
        words = (f"berth.containers.{playbook}", "-vvv", "--diff", *listed, *options)
        done = guest.playbook(*words, variables={**SITE, "berth_adopt_dir": str(tmp_path)}, env=released.SHOW_STATS)
        assert done.returncode == 0, done.stdout[-8000:]
        assert playbook == "restore" or SECRET not in done.stdout  # a diff of a new config has all its lines
        return published(done, playbook, guest.name), done.stdout

    return run


def test_an_adopted_host_is_as_its_list_says(host, play):
    create_by_hand(host)
    before = host.sh(FILES), host.snapshot()
    stats, output = play(host, "adopt")
    assert (stats["status"], sorted(stats["containers"]), stats["notes"]) == ("adopted", sorted(CONFIGS), [])
    assert "lxc.prlimit.nofile = 512" in output
    assert (host.sh(FILES), host.snapshot()) == before
    assert SECRET in Path(stats["file"]).read_text()

    stats, output = play(host, "provision", "--check", like=host)
    assert (stats["status"], stats["warnings"], stats["unlisted"]) == ("ok", [], []), output[-4000:]
    assert ("[WARNING]" in output, stats["drift"]) == (False, {})
    assert {name for name, state in stats["containers"].items() if state == "running"} == set(RUNNING)

    found = {each["name"]: each for each in host.module("lxc_container_info", {"details": True})["containers"]}
    assert found["static"]["definition"]["network"]["eth0"]["ipv4"] == "10.0.3.20/24"
    assert found["mounts"]["definition"]["mounts"] == {"/data": {"source": "/srv/test/data"}}
    assert found["hooks"]["definition_notes"] == ["left out lxc.environment: a value may be secret"]
    assert SECRET not in json.dumps(found) + host.sh("journalctl --sync; journalctl -o export")

    offer = host.module("_lxc_move", {"step": "offer", "container": "parked", "to": "other"}, check=True)
    assert offer["dns_names"]["static"].partition(".")[0] == "static"
    assert set(offer["dns_names"]) <= set(RUNNING)


@pytest.mark.matrix
def test_restore_gives_the_same_containers_on_a_second_host(host, play, tmp_path):
    create_by_hand(host)
    with lab.running("adopt-second", "lxc-bookworm") as guest:
        second = LxcHost(guest)
        second.sh(GRANT)
        adopt_through_ansible_runner(host, second, tmp_path)
        for directory in ("/var/lib/lxc", "/srv/test/lxc"):
            done = host.module("lxc_backup", {"containers": ["*"], "lxc_path": directory, "dest": "/srv/backups"})
            assert not done.get("failed"), done
        second.sh("base64 -d | tar -x -C /srv", stdin=host.sh("tar -c -C /srv backups | base64"))
        second.sh("mkdir -p /srv/test/lxc")
        stats, _output = play(second, "restore", "-e", "berth_restore_containers=*", like=host)
        assert [each["work"] for each in stats["containers"]] == ["create"] * len(CONFIGS)

        assert definitions(second) == definitions(host)
        assert second.inside("mounts", "cat /data/file /logs/file").split() == ["data", "log"]
        assert "10.0.3.20" in second.info("static")["ips"]
        assert {f"A={SECRET}", f"B={TEMPLATE}"} <= set(second.read(f"/proc/{second.pid('hooks')}/environ").split("\0"))
        stats, output = play(second, "provision", "--check", like=host)
        assert (stats["status"], stats["warnings"]) == ("ok", []), output[-4000:]


def adopt_through_ansible_runner(first, second, directory):
    """With the survey's defaults, on two hosts, of which the second has no container."""
    project = Project(directory)
    inventory = {"lxc_hosts": {"hosts": {guest.name: guest.host_vars for guest in (first, second)}, "vars": SITE}}

    def launch(options):
        job = project.launch("adopt", inventory, options, berth_adopt_dir=str(directory))
        assert SECRET not in json.dumps(job.events)
        return {name: entry["status"] for name, entry in job.stats.items()}

    file = directory / first.name / "lxc_containers.yml"
    assert (launch(f"--check --limit {first.name}"), file.exists()) == ({first.name: "would_adopt"}, False)
    assert launch("") == {first.name: "adopted", second.name: "ok"}
    edited = f"{file.read_text()}# edited\n"
    file.write_text(edited)
    assert (launch(f"--limit {first.name}"), file.read_text()) == ({first.name: "kept"}, edited)
