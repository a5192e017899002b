---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: The first release, with the playbooks provision, cleanup, switch_cgroup_driver and audit.
  0.2.0:
    release_date: "2026-12-27"
    changes:
      release_summary: >-
        A container's whole life, and a node's next upgrade. Playbooks written for 0.1.0 keep working, and what it stored
        is read as it is.
      major_changes:
        - Containers get an address, names and a way out beside Docker, ufw and firewalld, and ``ports`` publishes their services.
        - Snapshots, backups that are proved by booting them, ``restore_from``, ``renamed_from``, and the playbooks ``backup`` and ``move``.
        - The inventory plugin ``berth.containers.lxc`` makes a host of each declared container.
        - The audit says which nodes block a release of Kubernetes or cgroup v2, and the playbook ``switch_cgroup_mode`` moves them.
      minor_changes:
        - lxc_container_ext - the options ``devices``, ``nesting``, ``start_order`` and ``start_delay``.
        - lxc_container_ext - containers from one image of the ``download`` template share one unpacking, and use reflinks where there are any.
        - lxc_host role - ``lxc_host_networks``, ``lxc_host_firewall``, ``lxc_host_resolve_names`` and ``lxc_host_install``.
        - lxc_container role - ``lxc_container_only`` and ``lxc_container_restart_pending``, and ``groups`` and ``vars`` on an entry.
        - runtime_cgroup_driver - ``require`` and ``enable_cri`` let the bake of an image fail.
        - cgroup_driver role - ``cgroup_driver_before_tasks`` and ``cgroup_driver_after_tasks``.
          Pods that return to a drained node need no ``allow_disruption``.
        - cgroup_limits_info - covers swap and kubelet's reservations.
        - audit - reads a host in one task. Every finding has a stable ``code``, and a silent daemon is ``incomplete``, not ``critical``.
        - Long work shows its progress, and each playbook ends with a table of what was done, what waits and what to do next.
        - The action groups ``lxc``, ``image`` and ``kubectl``, for ``module_defaults``.
      bugfixes:
        - lxc_container_ext - no step destroys what another step, an archive, a mount or a running container still needs, under whatever name.
        - lxc_container_ext - a task that clones a container and removes it is refused if the clone's name belongs to another.
        - lxc_container_ext - ``archive`` also packs the hooks and includes in the container's folder.
        - lxc_container_ext - a container that was frozen or stopped for a copy comes back even if the module is killed.
        - lxc_container_ext - an option that the final config would not honour is refused,
          and a raw key can no longer take away the rootfs or the confinement unnoticed.
        - lxc_container_ext - a clone keeps ACLs, an adopted guest keeps its routes and DNS, and a rollback restores the guest's files.
        - lxc_container_ext - the host reaches a new container of root's at once at the static address of a deleted one.
        - lxc_attach - text reaches an ordinary user's container unchanged on systemd 258 and later.
        - lxc_host role - installs no second firewall, keeps the host's IPv6 route, and enables ``lxc.service`` for ``autostart``.
        - cleanup - a list that is given as text, as a survey delivers it, is read as that list. An exclusion such as ``db, cache`` spared only the first.
        - runtime_cgroup_driver - a switch gives each container back stopped, paused or running as it was, and a rollback starts the daemon's dependants again.
        - runtime_cgroup_driver - the bake of an empty folder, or of an image that cannot work, is refused.
        - audit - a kubelet in a crash loop, a failed bootstrap and a dead ``autostart`` container are findings.
        - A ``berth_hosts`` that matches nothing fails the playbook.
    modules:
      - {name: audit_info, description: "Read and judge a host for the audit, in one task.", namespace: ""}
      - {name: cgroup_limits, description: Make limits hold that systemd would revert or the kernel lacks., namespace: ""}
      - {name: cgroup_mode, description: Set the cgroup mode in the boot loader., namespace: ""}
      - {name: cluster_node, description: "Drain, await or uncordon a Kubernetes node.", namespace: ""}
      - {name: cluster_node_info, description: Look a node up in its cluster., namespace: ""}
      - {name: kubeadm_cgroup_driver, description: Set the cgroup driver in kubeadm's ConfigMap., namespace: ""}
      - {name: lxc_backup, description: "Back up LXC containers, verify the backups and prune old ones.", namespace: ""}
      - {name: lxc_container_hosts, description: Work out how later plays reach a host's containers., namespace: ""}
      - {name: lxc_move, description: Carry out one step of moving an LXC container., namespace: ""}
      - {name: lxc_snapshot, description: "Take, restore and remove snapshots of LXC containers.", namespace: ""}
      - {name: node_readiness_info, description: Tell what keeps a node from an upgrade., namespace: ""}
    plugins:
      inventory:
        - {name: lxc, description: Make a host of each container in lxc_container_list., namespace: null}
