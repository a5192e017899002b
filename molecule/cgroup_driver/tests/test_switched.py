import json

DAEMON_JSON = "/etc/docker/daemon.json"


def test_docker_runs_on_systemd(host):
    assert json.loads(host.check_output("docker info --format '{{json .CgroupDriver}}'")) == "systemd"


def test_the_container_runs_again_in_a_systemd_scope(host):
    (container,) = json.loads(host.check_output("docker inspect app"))
    cgroups = host.file(f"/proc/{container['State']['Pid']}/cgroup").content_string.splitlines()
    assert f"0::/system.slice/docker-{container['Id']}.scope" in cgroups


def test_only_the_driver_changed_in_dockers_config(host):
    config = host.file(DAEMON_JSON)
    assert config.content_string == host.file("/root/daemon.json").content_string.replace("cgroupfs", "systemd")
    assert config.mode == 0o640


def test_one_backup_has_the_original_and_no_journal_is_left(host):
    (backup,) = host.check_output("ls -d /var/lib/berth/cgroup-driver/backups/*").split()
    assert host.file(f"{backup}/files{DAEMON_JSON}").content == host.file("/root/daemon.json").content
    assert not host.file("/var/lib/berth/cgroup-driver/journal.json").exists
