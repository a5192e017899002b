"""The role cgroup_driver ends a switch with a look at the limits."""

import json

import lab
import pytest
from lab import workloads


@pytest.mark.matrix
def test_a_limit_that_does_not_hold_is_shown_and_stops_nothing():
    with lab.running("switch-limits", "docker-bookworm") as guest:
        workloads.start_docker(guest)
        # Not enforced whether or not the guest has controllers.
        guest.write("/run/systemd/system/off.slice", "[Slice]\nDisableControllers=memory\n")
        guest.sh("systemd-run -u starved --slice off -p MemoryMax=64M sleep infinity")
        done = guest.playbook(
            "berth.containers.switch_cgroup_driver",
            "--extra-vars=berth_hosts=all cgroup_driver_name=cgroupfs",
            env={"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"},
        )
    assert done.returncode == 0, done.stdout
    shown, _mark, stats = done.stdout.partition("RUN: ")
    outcome = json.loads(stats.partition("\n")[0])["berth_switch_cgroup_driver"][guest.name]
    assert outcome["status"] == "switched"
    assert [(each["owner"], each["intended"]) for each in outcome["limits"]] == [("starved.service", 64 * 1024**2)]
    assert "limit      memory of starved.service: " in shown
