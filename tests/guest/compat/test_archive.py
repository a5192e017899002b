"""Release 0.1.0 archives a container, and this code restores it."""

import json

import lab
import pytest
from support import released
from support.lxc_host import QUICK, LxcHost
from support.trees import listing, plant

pytestmark = pytest.mark.matrix


def test_the_tarball_of_the_release_restores(tmp_path):
    env = {"ANSIBLE_COLLECTIONS_PATH": released.install(tmp_path, "0.1.0")}

    def in_the_release(**task):
        play = {"hosts": "all", "gather_facts": False, "tasks": [{"berth.containers.lxc_container_ext": task}]}
        (tmp_path / "play.json").write_text(json.dumps([play]))
        done = host.playbook(tmp_path / "play.json", "-vvv", env=env)
        assert done.returncode == 0, done.stdout
        assert f"Using module file {tmp_path}/" in done.stdout

    with lab.running("archive", "lxc-bookworm") as guest:
        host = LxcHost(guest)
        bootstrap = {"script": "echo once >> /bootstraps"}
        in_the_release(name="a", **QUICK, bootstrap=bootstrap)
        tree, mac = plant(host, "a"), host.lines("a", "lxc.net.0.hwaddr")
        in_the_release(name="a", archive=True, archive_path="/srv/test/archives")
        host.apply(name="a", state="absent", stop_timeout=0)

        host.converge(name="a", restore_from=host.sh("ls /srv/test/archives/*"), bootstrap=bootstrap)
        assert listing(host, "a") == tree
        assert (host.lines("a", "lxc.net.0.hwaddr"), host.inside("a", "cat /bootstraps")) == (mac, "once")
