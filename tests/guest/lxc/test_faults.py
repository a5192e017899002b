"""Faults around a whole ansible-playbook run, and the config reader against LXC's own."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from support.lxc_host import QUICK

ROOT = "/var/lib/lxc/a/rootfs"
once = pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)


def play(host, tmp_path, **task):
    playbook = tmp_path / "site.json"
    tasks = [{"berth.containers.lxc_container_ext": {"name": "a", **QUICK, **task}}]
    playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    return playbook


@once
@pytest.mark.parametrize("pipelining", [True, False], ids=["pipelining", "terminal"])
@pytest.mark.matrix
def test_ssh_cut_in_mid_task(host, tmp_path, pipelining):
    playbook = play(host, tmp_path, bootstrap={"script": "echo run >> /runs; until [ -e /go ]; do sleep 0.1; done"})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(host.playbook, playbook, variables={"ansible_pipelining": pipelining})
        host.wait_for(f"test -e {ROOT}/runs")
        host.disconnect()
        assert "unreachable=1" in first.result(timeout=300).stdout
    host.sh(f"touch {ROOT}/go")
    assert host.playbook(playbook).returncode == 0
    assert (host.inside("a", "cat /runs"), host.info("a")["bootstrapped"]) == ("run", True)
    ignored = host.sh(f"awk '/^SigIgn/ {{print $2}}' /proc/{host.pid('a')}/status")
    assert not int(ignored, 16) & 1, "init inherited an ignored SIGHUP"


@pytest.mark.matrix
@pytest.mark.parametrize("any_lxc", ["lxc-forky"], ids=["lxc7"], indirect=True)
def test_a_failed_clean_up_does_not_hide_why_the_creation_failed(host):
    host.sh("useradd -m unmapped; chmod 755 /home/unmapped")
    host.module("lxc_host_settings", {"unprivileged_users": ["unmapped"]})
    # The real lxc-create would leave nothing to clean up.
    half_done = "#!/bin/sh\nmkdir -p ~/.local/share/lxc/mine/rootfs; echo broken >&2; exit 1\n"
    host.write("/srv/test/broken", half_done, 0o755)
    programs = "/usr/bin/lxc-create /usr/bin/lxc-usernsexec"
    host.sh(f"for program in {programs}; do mount --bind /srv/test/broken $program; done")
    result = host.attempt(prefix="cd /; sudo -u unmapped", name="mine", **QUICK, state="stopped")
    host.sh(f"umount {programs}")
    host.sh("loginctl disable-linger unmapped; systemctl stop user@$(id -u unmapped); userdel -rf unmapped")
    assert re.search(r"lxc-create failed: .*\. Cleaning up failed too: lxc-usernsexec", result["msg"])


@once
@pytest.mark.matrix
def test_tools_are_asked_in_english(host):
    host.sh("mkdir -p /srv/test/bin")
    # The guests carry no translations, so this stands in for a tool that has one.
    wrapper = (
        '#!/bin/sh\n[ "$LC_ALL" = C ] || { echo "Fehler: Gebietsschema" >&2; exit 1; }\nexec /usr/bin/${0##*/} "$@"\n'
    )
    for tool in ("lxc-create", "lxc-start", "lxc-info", "systemctl"):
        host.write(f"/srv/test/bin/{tool}", wrapper, 0o755)
    german = {"prefix": "LC_ALL=de_DE.ISO-8859-1 LANGUAGE=de PATH=/srv/test/bin:$PATH", "name": "a"}
    entry = host.converge(
        **german,
        template="/usr/share/lxc/templates/lxc-quick",
        container_config=["lxc.environment = GRUSS=Grüße"],
        bootstrap={"script": "echo $GRUSS ä"},
    )
    assert entry["bootstrap"]["stdout"] == "Grüße ä\n"
    host.converge(**german, restart_policy={"name": "always"})


@once
def test_a_locale_that_is_not_utf_8(host, tmp_path):
    host.sh("localedef -i de_DE -f ISO-8859-1 de_DE.ISO-8859-1")
    mounts = {"/grüße": {"source": "/srv/test/grüße €", "create": True}}
    playbook = play(host, tmp_path, mounts=mounts, bootstrap={"script": "echo 'ä\\€' > /grüße/brief"})
    host.write("/srv/test/python", '#!/bin/sh\nLC_ALL=de_DE.ISO-8859-1 exec python3 "$@"\n', 0o755)
    assert host.sh("/srv/test/python -c 'import sys; print(sys.getfilesystemencoding())'") == "iso8859-1"
    for options, recap in ((["--check"], "changed=1"), ([], "changed=1"), ([], "ok=1    changed=0")):
        run = host.playbook(playbook, *options, variables={"ansible_python_interpreter": "/srv/test/python"})
        assert (run.returncode, recap in run.stdout) == (0, True), run.stdout
        assert host.state("a") == ("" if options else "RUNNING")
    host.write("/root/image/etc/docker/daemon.json", '{"exec-opts": ["native.cgroupdriver=cgroupfs"]}')
    relative = host.module("runtime_cgroup_driver_info", {"root": "image"}, prefix="LC_ALL=de_DE.ISO-8859-1")
    assert relative["components"]["docker"]["configured"] == "cgroupfs"
    assert host.read("/srv/test/grüße €/brief") == "ä\\€\n"


@once
@pytest.mark.matrix
def test_two_playbooks_at_once(host):
    bootstrap = {"script": "echo run >> /runs"}
    variables = {"lxc_container_list": [{"name": name, **QUICK, "bootstrap": bootstrap} for name in "abcd"]}
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: host.playbook("berth.containers.provision", variables=variables), range(2)))
    assert [run.returncode for run in runs] == [0, 0], [run.stdout for run in runs]
    assert [host.inside(name, "cat /runs") for name in "abcd"] == ["run"] * 4
    assert not host.apply(containers=variables["lxc_container_list"])["changed"]


@once
@pytest.mark.matrix
def test_a_dhcp_server_that_hangs(host):
    task = {"name": "a", **QUICK, "bootstrap": {"script": "echo run >> /runs"}}
    with host.suspended(int(host.read("/run/lxc/dnsmasq.pid"))):
        result = host.attempt(**task, wait_for={"timeout": 10})
    assert "waited 10 s for an IPv4 address; does a DHCP server answer" in result["msg"]
    assert host.apply(**{**task, "stop_timeout": 0}, state="restarted")["actions"] == ["restarted", "bootstrapped"]


@once
@pytest.mark.parametrize(
    ("task", "said"),
    [
        ({"container_command": "true", "command_timeout": 2}, "container_command did not finish within 2 s"),
        ({"state": "absent"}, "lxc-stop did not finish within 60 s"),
    ],
    ids=["command", "absent"],
)
@pytest.mark.matrix
def test_a_monitor_that_hangs(host, task, said):
    init = host.apply(name="a", **QUICK)["init_pid"]
    config = host.config("a")
    with host.suspended(int(host.sh(f"ps -o ppid= -p {init}"))):
        assert not host.apply(name="a")["changed"]
        assert host.info("a")["state"] == "running"
        assert said in host.attempt(name="a", **task)["msg"]
    assert (host.config("a"), host.pid("a")) == (config, init)
    assert host.apply(name="a", **{**task, "command_timeout": 600})["changed"]


def test_the_config_reader_agrees_with_lxc(host):
    rng = random.Random(1)
    starts = ["", " ", "\t", "#", "\ufeff", "x"]
    values = ["", "a", "a b", " a\t", '"a"', "'a'", "\"a'", '" a "', "a # b", "a=b", '"', '""', "é"]
    texts = [
        "".join(
            f"{rng.choice(starts)}lxc.init.cwd{rng.choice(['=', ' = ', chr(9) + '='])}{rng.choice(values)}{end}"
            for end in [*rng.choices(["\n", "\r\n", "\r"], k=3), rng.choice(["", "\n"])]
        )
        for _turn in range(150)
    ]
    ask = """
import json, subprocess, sys
for text in json.load(sys.stdin):
    open("/run/probe", "wb").write(text.encode())
    argv = ["lxc-info", "-n", "probe", "--rcfile=/run/probe", "-H", "-c", "lxc.init.cwd"]
    print(json.dumps(subprocess.run(argv, capture_output=True, check=True).stdout.decode()[:-1]))
"""
    host.write("/run/ask.py", ask)
    answers = map(json.loads, host.sh("python3 /run/ask.py", stdin=json.dumps(texts)).split("\n"))
    for text, answer in zip(texts, answers, strict=True):
        assert LxcConfig.parse(text).get("lxc.init.cwd") == answer.removeprefix("lxc.init.cwd =").removeprefix(
            " " * answer.startswith("lxc")
        ), repr(text)
