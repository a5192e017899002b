"""Drift, `exclusive` and `details` on real containers, and the playbook status as AWX runs it."""

import lab
import pytest
from lab import leaks
from support.awx import Project
from support.lxc_host import DEBIAN, QUICK

FAST = {**QUICK, "stop_timeout": 0}


def codes(findings):
    return sorted(each["code"] for each in findings)


def status(host, *entries, **options):
    result = host.module("_lxc_status", {"listed": {"containers": list(entries)}, "disk_timeout": "1m", **options})
    assert not result.get("failed"), result
    return {each["name"]: each for each in result["containers"]}


def test_what_leaves_an_entry_is_drift_until_exclusive_removes_it(host):
    def forwarded():
        return "8080" in host.run("nft list ruleset; iptables-save").stdout

    shared = "lxc.mount.entry = /srv/test/shared shared none bind,create=dir 0 0"
    host.sh(f"mkdir -p /srv/test/shared; echo '{shared}' >> /etc/lxc/default.conf")
    bare = {"name": "web", **FAST, "nesting": True}
    more = {"ports": ["8080:80"], "mounts": {"/data": {"source": "/srv/test/data", "create": True}}}
    more["devices"] = {"/dev/zero": {"path": "/dev/extra"}}
    assert host.apply(containers=[{**bare, **more}])["containers"][0]["drift"] == []
    host.inside("web", "echo kept > /data/file; test -c /dev/extra")

    result = host.apply(containers=[bare])
    (web,) = result["containers"]
    assert (result["changed"], codes(web["drift"])) == (False, ["unnamed_device", "unnamed_mount", "unnamed_port"])
    assert status(host, bare)["web"]["findings"] == web["drift"]
    assert forwarded()

    assert host.converge(containers=[{**bare, "exclusive": True}])["containers"][0]["drift"] == []
    assert not forwarded()
    host.inside("web", "test ! -e /data/file; test ! -e /dev/extra; grep -q ' /shared ' /proc/mounts")
    assert host.read("/srv/test/data/file") == "kept\n"


@pytest.mark.matrix
def test_details_of_a_container_with_systemd(host):
    entry = {"name": "deb", **DEBIAN, "stop_timeout": 0}
    wait = {"command": "systemctl is-system-running | grep -qE 'running|degraded'", "timeout": 600}
    assert host.apply(containers=[{**entry, "wait_for": wait}])["containers"][0]["drift"] == []
    host.inside("deb", "systemctl reset-failed")
    found = host.info("deb", details=True, disk_timeout="5m")
    assert (found["os"], found["failed_units"]) == ("Debian GNU/Linux 12 (bookworm)", [])
    assert found["usage"]["disk"] == pytest.approx(
        int(host.sh("du -sxB1 /var/lib/lxc/deb/rootfs").split()[0]), rel=0.05
    )
    assert host.info("deb", details=True, disk_timeout="0.0001")["usage"]["disk"] is None

    host.inside("deb", "systemd-run --unit=broken false")
    host.wait_for("lxc-attach -n deb -- systemctl is-failed broken")
    newer = {**entry, "template_options": {"release": "trixie"}}
    found = status(host, newer, {"name": "gone"})
    assert (found["deb"]["failed_units"], codes(found["deb"]["findings"])) == (
        ["broken.service"],
        ["degraded", "other_release"],
    )
    assert codes(found["gone"]["findings"]) == ["missing"]
    assert codes(host.apply(containers=[newer])["containers"][0]["drift"]) == ["other_release"]

    host.inside(
        "deb", "cd /usr/bin; rm systemctl; printf '#!/bin/sh\\nexec sleep 900\\n' > systemctl; chmod +x systemctl"
    )
    host.inside(
        "deb", "rm /etc/os-release /usr/lib/os-release; ln -s /usr/lib/os-release /etc; mkfifo /usr/lib/os-release"
    )
    found = host.info("deb", details=True)
    assert (found["os"], found["failed_units"], codes(found["findings"])) == ("", None, ["units_unknown"])


@pytest.mark.matrix
def test_two_hosts_through_the_survey(tmp_path):
    project = Project(tmp_path)

    def launch(name, options="", **answers):
        job = project.launch(name, {"lxc_hosts": {"hosts": hosts}}, options, **answers)
        assert job.recap["changed"] == {}
        return job.rc, job.stats

    with lab.running("status-a", "lxc-bookworm") as first, lab.running("status-b", "bare-bookworm") as second:
        leaks.define(first, "web", "db", "{{ 7 * 7 }}")
        first.sh("lxc-start -n web")
        web = {"name": "web", "profile": "open", "ports": "{{ omit }}", "bootstrap": {"script": "{{ needs_facts }}"}}
        lists = {
            "lxc_container_list": [web, {"name": "{{ 'd' + 'b' }}"}],
            "lxc_container_profiles": {"open": {"container_config": {"lxc.apparmor.profile": "unconfined"}}},
        }
        hosts = {
            first.name: {**first.host_vars, **lists},
            second.name: {**second.host_vars, "lxc_container_list": [{"name": "new"}]},
        }

        rc, found = launch("status", "--check")
        drift = {name: codes(each) for host in found.values() for name, each in host["drift"].items()}
        assert (rc, drift) == (0, {"db": ["not_running", "weakened"], "new": ["missing"]})
        assert found[first.name]["unlisted"] == ["{{ 7 * 7 }}"]

        rc, found = launch("status", f"--limit {first.name}", berth_status_containers="w*")
        assert (rc, list(found), found[first.name]["status"]) == (0, [first.name], "ok")

        hosts[second.name]["lxc_container_list"] = [{"name": "{{ undefined_name }}"}]
        hosts[second.name]["berth_metrics_dir"] = "/no/such"
        _rc, found = launch("audit")
        assert {"not_running", "weakened", "unlisted"} <= set(codes(found[first.name]["findings"]))
        assert codes(found[second.name]["findings"]) == ["list_unreadable", "metrics_unwritten"]
