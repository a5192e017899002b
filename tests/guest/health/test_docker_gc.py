"""The collector against real Docker."""

import json
from concurrent.futures import ThreadPoolExecutor

import lab
import pytest
from lab import leaks, workloads
from lab.guest import CODE, PACKAGE

IMAGE = workloads.BUSYBOX
# Plans, lets a command change the host, and only then removes.
OVERTAKEN = f"""
import json, subprocess, sys
from {PACKAGE}.module_utils._gc import run as collect
from {PACKAGE}.module_utils._runtimes.clients.docker_api import Docker
request, pending = Docker.request, [sys.argv[1]]
def overtaken(self, method, resource, **query):
    if method == "DELETE" and pending:
        subprocess.run(pending.pop(), shell=True, check=True, stdout=subprocess.DEVNULL)
    return request(self, method, resource, **query)
Docker.request = overtaken
print(json.dumps(collect.collect(collect.Policy(["docker"], 0), check_mode=False)))
"""


@pytest.fixture(scope="module", params=["docker-bookworm", pytest.param("docker-forky", marks=pytest.mark.matrix)])
def host(request):
    with lab.running("gc-docker", request.param) as guest:
        workloads.start_docker(guest)
        yield guest


@pytest.fixture
def guest(host):
    host.sh("systemctl start docker; docker ps -aq | xargs -r docker rm -fv")
    return host


def dead(guest, **containers):
    """Name -> flags of `docker run`."""
    guest.sh("\n".join(f"docker run --network none --name {name} {f} {IMAGE} true" for name, f in containers.items()))


def present(guest):
    return set(guest.sh("docker ps -a --format '{{.Names}}'").split())


def reasons(entries):
    return {each["name"]: each["reason"] for each in entries}


def collect(guest, **options):
    """A real run, which check mode must have foretold and which leaves nothing for a second."""
    arguments = {"engines": ["docker"], "min_age": 0, **options}
    before = present(guest)
    predicted = guest.module("container_gc", arguments, check=True)
    assert present(guest) == before
    result = guest.module("container_gc", arguments)
    assert not result.get("failed"), result
    assert set(reasons(predicted["removed"])) == set(reasons(result["removed"])) == before - present(guest)
    assert not guest.module("container_gc", arguments)["changed"]
    return result


def test_what_is_needed_stays(guest):
    pod = " ".join(f"-l io.kubernetes.{key}=x" for key in ("pod.uid", "pod.name", "pod.namespace", "container.name"))
    dead(guest, plain="-v /own -v named:/named", data="-v /data", visitor="--volumes-from data", spared="", init=pod)
    dead(guest, policy="--restart on-failure", compose="-l com.docker.compose.project=shop")
    guest.sh(f"docker create --name unborn {IMAGE}; docker run -d --network none --volumes-from data:ro {IMAGE}")
    guest.sh("docker rename data renamed")
    volumes = guest.sh("docker volume ls -q")
    result = collect(guest, engines=["docker", "kubernetes"], exclude=["spa*"])
    assert set(reasons(result["removed"])) == {"plain", "visitor"}
    kept = reasons(result["kept"])
    words = {
        "renamed": "uses this container's volumes", "spared": "excluded", "x/x/x": "kubelet is not running",
        "policy": "on-failure", "compose": "Compose", "unborn": "never ran",
    }  # fmt: skip
    assert {name: words[name] in reason for name, reason in kept.items()} == dict.fromkeys(words, True)
    assert (guest.sh("docker volume ls -q"), len(volumes.split())) == (volumes, 3)
    assert list(reasons(collect(guest, labels={"com.docker.compose.project": None})["removed"])) == ["compose"]


def test_age_counts_from_the_exit(guest):
    dead(guest, elder="", younger="")
    guest.sh("systemctl stop docker")
    # Docker's records are dated back, as a guest cannot set the clock.
    records = "/var/lib/docker/containers/*/config.v2.json"
    guest.sh(f"""sed -i -E 's/"Created":"[0-9]+/"Created":"2001/' {records}""")
    guest.sh(f"""sed -i -E 's/"FinishedAt":"[0-9]+/"FinishedAt":"2002/' $(grep -l /younger {records})""")
    guest.sh("systemctl start docker")
    assert collect(guest, keep_last=2)["removed"] == []
    result = guest.module("container_gc", {"engines": ["docker"]})
    assert (list(reasons(result["removed"])), present(guest)) == (["younger"], {"elder"})


@pytest.mark.matrix
def test_containers_that_are_started_meanwhile_survive(guest):
    dead(guest, lender="-v /data")
    guest.sh(f"for name in one two; do docker run -d --network none --volumes-from lender --name $name {IMAGE}; done")
    guest.sh("docker kill one two")
    guest.module_command("container_gc")
    result = json.loads(guest.sh(f"PYTHONPATH={CODE} python3 - 'docker start one two'", stdin=OVERTAKEN))
    assert (result["removed"], result.get("failed"), present(guest)) == ([], None, {"lender", "one", "two"})
    assert set(guest.sh("docker ps --format '{{.Names}}'").split()) == {"one", "two"}
    assert reasons(result["kept"])["two"] == "the container was started again during the run"


def test_each_container_is_judged_again_just_before_its_removal(guest):
    dead(guest, lender="-v /data", restarting="", plain="", first="")
    guest.module_command("container_gc")
    # More newcomers than one listing of the newest holds.
    meanwhile = (
        f"docker create --name heir --volumes-from lender {IMAGE}; docker update --restart always restarting;"
        f" for each in $(seq 9); do docker create {IMAGE}; done"
    )
    result = json.loads(guest.sh(f"PYTHONPATH={CODE} python3 - '{meanwhile}'", stdin=OVERTAKEN))
    assert set(reasons(result["removed"])) == {"first", "plain"}
    assert reasons(result["kept"]) == {
        "lender": "heir uses this container's volumes or namespaces",
        "restarting": "the container has the restart policy always",
    }
    assert present(guest) >= {"lender", "restarting"}


def test_a_second_run_waits_and_plans_only_then(guest):
    dead(guest, old="", late="")
    lock = "/run/berth/container_gc.lock"
    guest.sh(f"mkdir -p /run/berth; systemd-run -q -u test-holder flock {lock} sleep infinity")
    guest.wait_for(f"! flock -n {lock} true")
    arguments = {"engines": ["docker"], "min_age": 0, "exclude": ["keep"]}
    assert guest.module("container_gc", arguments, check=True)["summary"]["removed"] == 2
    with ThreadPoolExecutor() as pool:
        second = pool.submit(guest.module, "container_gc", arguments)
        guest.wait_for(f"ls -l /proc/$(pgrep -nf '^python3 .*container_gc')/fd | grep {lock}")
        guest.sh("docker rename late keep; docker inspect old; systemctl stop test-holder")
    assert (list(reasons(second.result()["removed"])), present(guest)) == (["old"], {"keep"})


def test_lists_are_read_as_people_deliver_them(guest):
    dead(guest, db="", cache="", old="", **{"1.10": "-l release=1.10", "1.1": "-l release=1.1"})
    for exclude in ("db, cache, 1.*", "db\r\ncache\r\n1.*\r\n", '["db", "cache", "1.*"]', ["db, cache", "1.*"]):
        arguments = {"engines": "docker\nkubernetes", "min_age": 0, "exclude": exclude}
        assert list(reasons(guest.module("container_gc", arguments, check=True)["removed"])) == ["old"]
    for bad in ({"exclude": "db cache"}, {"exclude": "/db"}, {"exclude": [1.10]}, {"labels": {"release": 1.10}}):
        result = guest.module("container_gc", {"engines": ["docker"], "min_age": 0, **bad})
        assert (result["failed"], result["msg"].startswith(*bad)) == (True, True)
    assert len(present(guest)) == 5
    assert not guest.module("cgroup_limits_info", {"kinds": "unit, docker"}).get("failed")
    assert "lxc_path must be text" in guest.module("cgroup_limits_info", {"lxc_path": ["/srv"]})["msg"]

    answers = {"containers": True, "min_age": 0, "exclude": "db, cache", "kinds": "lxc\ndocker"}
    leaks.make(guest, "lxc.monitor.db", "lxc.monitor.cache", "lxc.monitor.old")
    assert "cannot be a name" in guest.module("cgroup_cleanup", {"exclude": "db; cache"})["msg"]
    variables = json.dumps({f"berth_cleanup_{name}": value for name, value in answers.items()})
    done = guest.playbook("berth.containers.cleanup", "-e", variables)
    assert (done.returncode, present(guest)) == (0, {"db", "cache"}), done.stdout
    assert leaks.directories(guest, "lxc.monitor.*") == {f"/sys/fs/cgroup/lxc.monitor.{n}" for n in ("db", "cache")}
    guest.sh("rmdir /sys/fs/cgroup/lxc.monitor.*")


def test_a_stopped_docker_is_not_started(guest):
    dead(guest, old="")
    guest.sh("systemctl stop docker.service")
    result = guest.module("container_gc", {"engines": ["docker"], "min_age": 0})
    assert (result["changed"], "Docker is not running" in result["warnings"][0]) == (False, True)
    assert not guest.module("cgroup_limits_info").get("failed")
    assert not guest.succeeds("systemctl is-active docker.service")


@pytest.mark.matrix
def test_the_playbook(guest):
    def play(*options):
        shown = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
        done = guest.playbook("berth.containers.cleanup", "-e", "berth_cleanup_min_age=0", *options, env=shown)
        stats = json.loads(done.stdout.partition("RUN: ")[2].partition("\n")[0] or pytest.fail(done.stdout))
        return done, stats["berth_cleanup"][guest.name]

    dead(guest, old="", db="")
    old = guest.sh("docker inspect -f '{{.Id}}' old")
    asked = "-e", "berth_cleanup_containers=true berth_cleanup_exclude=db"
    assert play()[1]["status"] == "ok"
    assert play(*asked, "--check")[1]["status"] == "would_clean"
    done, found = play(*asked, "-e", "berth_cleanup_min_age=soon")
    assert (done.returncode, found["status"], "'soon' is not a duration" in found["msg"]) == (2, "failed", True)
    assert present(guest) == {"old", "db"}
    done, found = play(*asked)
    assert (found["status"], [each["id"] for each in found["containers"]["removed"]]) == ("cleaned", [old])
    assert ("containers 1 removed (old), 1 kept" in done.stdout, present(guest)) == (True, {"db"})
