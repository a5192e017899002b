"""Shows the playbooks at work on throwaway guests."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import lab
from lab import workloads

INVENTORY = Path(__file__).resolve().parents[1] / "examples/inventory"
EXAMPLE_HOST = "lxc1.example.org"


def heading(text: str) -> None:
    print(f"\n{'=' * 80}\n{text}\n{'=' * 80}", flush=True)


def play(guest: lab.Guest, playbook: str, *options: str) -> None:
    """Runs a playbook on the example inventory, whose one host is pointed at the guest."""
    heading(f"$ ansible-playbook -i examples/inventory berth.containers.{playbook} {' '.join(options)}")
    with tempfile.NamedTemporaryFile("w", suffix=".json") as route:
        json.dump({"all": {"hosts": {EXAMPLE_HOST: {**guest.host_vars, "ansible_host": guest.name}}}}, route)
        route.flush()
        argv = ["ansible-playbook", "-i", str(INVENTORY), "-i", route.name, f"berth.containers.{playbook}", *options]
        if subprocess.run(argv, stdin=subprocess.DEVNULL, check=False).returncode:
            sys.exit(f"demo: {playbook} failed")


def show(guest: lab.Guest, command: str) -> None:
    heading(f"{EXAMPLE_HOST}# {command}")
    print(guest.sh(command), flush=True)


def main() -> None:
    with lab.running("demo", "docker-bookworm") as guest:
        workloads.start_docker(guest)
        driver = "docker info --format '{{.CgroupDriver}}'"
        show(guest, driver)
        play(guest, "switch_cgroup_driver", "-e", "berth_hosts=all", "-e", "cgroup_driver_name=cgroupfs")
        show(guest, driver)
    with lab.running("demo", "bare-bookworm") as guest:
        play(guest, "provision")
        show(guest, "lxc-ls --fancy")
        show(guest, "kill -9 $(ps -o ppid= -p $(lxc-info -pH -n probe))  # a monitor that dies leaves its cgroups")
        guest.wait_for("grep -q 'populated 0' /sys/fs/cgroup/lxc.payload.probe/cgroup.events")
        play(guest, "audit", "-e", "berth_audit_report_dir=build/demo")
        play(guest, "cleanup")
        show(guest, "ls -d /sys/fs/cgroup/lxc.monitor.*")
        show(guest, "wget -qO- http://localhost:8080/  # the port that the container www publishes")
    heading("The guests are gone again. The audit's page is build/demo/audit.html.")


if __name__ == "__main__":
    try:
        main()
    except lab.LabError as error:
        sys.exit(f"lab: {error}")
