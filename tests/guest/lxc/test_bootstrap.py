import json
import threading

import pytest
from support.lxc_host import DEBIAN, QUICK

SECRET = "s3cr3t-'$(value)"
HASH = "$6$salt$" + "Zq/x." * 17


@pytest.mark.parametrize("source", [QUICK, DEBIAN], ids=["busybox", "systemd"])
def test_it_runs_until_it_has_succeeded_once(host, source):
    script = """\
cd /root && command -v cd
read -r line || echo nothing to read
cat
echo run >> runs
test -e fixed || { echo "it's $WHAT" >&2; exit 3; }
"""
    task = {"name": "a", **source, "wait_for": {"timeout": 600}}
    task["bootstrap"] = {"script": script, "environment": {"WHAT": "$broken `x`"}}
    for _run in range(2):
        result = host.attempt(**task)
        assert result["failed"]
        assert "status 3: it's $broken `x`" in result["msg"]
        expected = {"rc": 3, "stdout": "cd\nnothing to read\n", "stderr": "it's $broken `x`\n"}
        assert result["lxc_container"]["bootstrap"] == expected
    assert not host.info("a")["bootstrapped"]
    host.inside("a", "touch /root/fixed")
    assert host.converge(**task)["bootstrap"]["rc"] == 0
    host.apply(**{**task, "state": "restarted", "bootstrap": {"script": "echo other >> /root/runs"}})
    assert host.inside("a", "cat /root/runs").split() == ["run"] * 3
    assert host.inside("a", "ls -A /run /dev /tmp | grep berth || true") == ""


@pytest.mark.parametrize("source", [QUICK, DEBIAN], ids=["busybox", "systemd"])
def test_a_secret_is_in_no_output_journal_record_or_process_list(host, source, tmp_path):
    host.apply(name="a", **source, wait_for={"timeout": 600})
    script = 'printf %s "$TOKEN" > /token; echo "$TOKEN"; touch /waiting; until [ -e /go ]; do sleep 0.1; done'
    bootstrap = {"script": script, "secret_environment": {"TOKEN": SECRET}, "password_hash": HASH}
    seen = []

    def look_meanwhile():
        host.wait_for("test -e /var/lib/lxc/a/rootfs/waiting", 600)
        seen.append(host.sh("ps -eww -o args; touch /var/lib/lxc/a/rootfs/go"))

    (tmp_path / "site.yml").write_text("[{hosts: all, gather_facts: false, roles: [berth.containers.lxc_container]}]")
    watcher = threading.Thread(target=look_meanwhile, daemon=True)
    watcher.start()
    run = host.playbook(
        tmp_path / "site.yml", "-vvv", "--diff",
        variables={"lxc_container_list": [{"name": "a", "bootstrap": bootstrap}]},
    )  # fmt: skip
    assert run.returncode == 0, run.stdout
    watcher.join()
    assert host.read("/var/lib/lxc/a/rootfs/token") == SECRET
    assert f"root:{HASH}:" in host.inside("a", "cat /etc/shadow")
    assert "lxc-attach" in seen[0]
    journal = host.sh("journalctl --sync; journalctl --all --output=verbose --no-pager")
    assert "lxc_container_ext" in journal
    for text in (run.stdout, journal, seen[0], host.sh("cat /var/lib/lxc/a/berth.* /var/lib/lxc/a/config")):
        assert "s3cr3t" not in text
        assert "Zq/x." not in text


def test_a_misplaced_or_short_secret_is_refused_unquoted(host):
    for pattern, options in [
        ("profile cannot set", {"profile_definitions": {"p": {"bootstrap": {"password_hash": "$6$s3cr3t-long"}}}}),
        ("under 8 characters", {"bootstrap": {"script": "true", "secret_environment": {"T": "s3cr3t"}}}),
        ("secret_enviroment", {"bootstrap": {"secret_enviroment": {"T": "s3cr3t-long"}}}),
        ("secret_environment", {"bootstrap": {"secret_environment": ["T=s3cr3t-long"]}}),
    ]:  # fmt: skip
        assert "s3cr3t" not in json.dumps(host.refused(pattern, name="a", **QUICK, **options))
    assert "s3cr3t" not in host.sh("journalctl --sync; journalctl --all --output=verbose --no-pager")


def test_rerun_when_changed_and_someone_elses_container(host):
    host.sh("lxc-create -n a -t quick; lxc-start -n a")
    skipped = host.attempt(name="a", bootstrap={"script": "echo 0 >> /runs"})
    assert not skipped["changed"]
    assert "existing: run" in skipped["warnings"][0]
    for number in "12":
        host.converge(
            name="a", bootstrap={"script": f"echo {number} >> /runs", "existing": "run", "rerun": "when_changed"}
        )
    assert host.inside("a", "cat /runs") == "1\n2"


def test_keys_dns_and_an_interpreter_on_a_container_that_stays_stopped(host):
    key = "ssh-ed25519 AAAA it's $me"
    bootstrap = {
        "script": '#!/bin/awk -f\nBEGIN { print "awk" }',
        "authorized_keys": f"{key}\n{key}\n",
        "nameservers": ["192.0.2.1"],
        "search_domains": "example.org",
    }
    assert host.converge(name="a", state="stopped", **QUICK, bootstrap=bootstrap)["bootstrap"]["stdout"] == "awk\n"
    assert host.read("/var/lib/lxc/a/rootfs/root/.ssh/authorized_keys") == key + "\n"
    assert host.read("/var/lib/lxc/a/rootfs/etc/resolv.conf") == "nameserver 192.0.2.1\nsearch example.org\n"
    assert host.attempt(name="b", state="stopped", **QUICK, bootstrap={"script": "false"})["failed"]
    assert (host.state("a"), host.state("b")) == ("STOPPED", "STOPPED")


@pytest.mark.matrix
def test_a_script_that_never_ends_floods_is_killed_or_prints_binary(host):
    def attempt(script, **more):
        return host.attempt(name="a", **QUICK, bootstrap={"script": script, **more})["lxc_container"]

    entry = attempt("echo begun; sleep 4321", timeout=5)
    assert "did not finish within 5 s" in entry["msg"]
    assert entry["bootstrap"] == {"rc": None, "stdout": "begun\n", "stderr": ""}
    host.wait_for("! pgrep -fx 'sleep 4321'")
    assert attempt("kill -9 $$")["bootstrap"]["rc"] == 137
    flood = attempt(r"head -c 100000000 /dev/zero; printf 'end\377'")["bootstrap"]
    assert flood["rc"] == 0
    assert flood["stdout"].endswith("end\ufffd")
    assert len(flood["stdout"]) < 70_000
