---
bugfixes:
  - runtime_cgroup_driver - a switch is now finished or rolled back even if the whole login session is killed. Before, kubelet
    could stay stopped.
  - berth-network.service - a container whose ``berth.json`` cannot be read no longer loses its published ports silently. The
    service logs the error, and keeps the ports until the container stops.
  - lxc_container_ext, lxc_snapshot and the ``move`` playbook update an installed ``berth-network.service`` before they write a
    record in a format that the service cannot read.
minor_changes:
  - lxc_host - on a host that release 0.1.0 set up, the next run installs ``berth-network.service`` and sets up DNS names for
    containers, as on a new host. No container is restarted. While containers run, the names wait for a reboot or for
    ``systemctl restart lxc-net``, and the role warns of that.
breaking_changes:
  - lxc_container_ext - a task that removes a container and names an existing clone of it is refused if release 0.1.0 created
    the clone, because nothing records that it is a copy of that container. Take the clone out of the task.
