---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release, with the playbooks provision, cleanup, switch_cgroup_driver
        and audit.
    release_date: '2026-12-25'
  0.2.0:
    changes:
      bugfixes:
        - A ``berth_hosts`` that matches nothing fails the playbook.
        - audit - a kubelet in a crash loop, a failed bootstrap and a dead ``autostart``
          container are findings.
        - cleanup - a list that is given as text, as a survey delivers it, is read
          as that list. An exclusion such as ``db, cache`` spared only the first.
        - lxc_attach - text reaches an ordinary user's container unchanged on systemd
          258 and later.
        - lxc_container_ext - ``archive`` also packs the hooks and includes in the
          container's folder.
        - lxc_container_ext - a clone keeps ACLs, an adopted guest keeps its routes
          and DNS, and a rollback restores the guest's files.
        - lxc_container_ext - a container that was frozen or stopped for a copy comes
          back even if the module is killed.
        - lxc_container_ext - a task that clones a container and removes it is refused
          if the clone's name belongs to another.
        - lxc_container_ext - an option that the final config would not honour is
          refused, and a raw key can no longer take away the rootfs or the confinement
          unnoticed.
        - lxc_container_ext - no step destroys what another step, an archive, a mount
          or a running container still needs, under whatever name.
        - lxc_container_ext - the host reaches a new container of root's at once at
          the static address of a deleted one.
        - lxc_host role - installs no second firewall, keeps the host's IPv6 route,
          and enables ``lxc.service`` for ``autostart``.
        - runtime_cgroup_driver - a switch gives each container back stopped, paused
          or running as it was, and a rollback starts the daemon's dependants again.
        - runtime_cgroup_driver - the bake of an empty folder, or of an image that
          cannot work, is refused.
      major_changes:
        - Containers get an address, names and a way out beside Docker, ufw and firewalld,
          and ``ports`` publishes their services.
        - Snapshots, backups that are proved by booting them, ``restore_from``, ``renamed_from``,
          and the playbooks ``backup`` and ``move``.
        - The audit says which nodes block a release of Kubernetes or cgroup v2, and
          the playbook ``switch_cgroup_mode`` moves them.
        - The inventory plugin ``berth.containers.lxc`` makes a host of each declared
          container.
      minor_changes:
        - Long work shows its progress, and each playbook ends with a table of what
          was done, what waits and what to do next.
        - The action groups ``lxc``, ``image`` and ``kubectl``, for ``module_defaults``.
        - audit - reads a host in one task. Every finding has a stable ``code``, and
          a silent daemon is ``incomplete``, not ``critical``.
        - cgroup_driver role - ``cgroup_driver_before_tasks`` and ``cgroup_driver_after_tasks``.
          Pods that return to a drained node need no ``allow_disruption``.
        - cgroup_limits_info - covers swap and kubelet's reservations.
        - lxc_container role - ``lxc_container_only`` and ``lxc_container_restart_pending``,
          and ``groups`` and ``vars`` on an entry.
        - lxc_container_ext - containers from one image of the ``download`` template
          share one unpacking, and use reflinks where there are any.
        - lxc_container_ext - the options ``devices``, ``nesting``, ``start_order``
          and ``start_delay``.
        - lxc_host role - ``lxc_host_networks``, ``lxc_host_firewall``, ``lxc_host_resolve_names``
          and ``lxc_host_install``.
        - runtime_cgroup_driver - ``require`` and ``enable_cri`` let the bake of an
          image fail.
      release_summary: A container's whole life, and a node's next upgrade. Playbooks
        written for 0.1.0 keep working, and what it stored is read as it is.
    modules:
      - description: Read and judge a host for the audit, in one task.
        name: audit_info
        namespace: ''
      - description: Make limits hold that systemd would revert or the kernel lacks.
        name: cgroup_limits
        namespace: ''
      - description: Set the cgroup mode in the boot loader.
        name: cgroup_mode
        namespace: ''
      - description: Drain, await or uncordon a Kubernetes node.
        name: cluster_node
        namespace: ''
      - description: Look a node up in its cluster.
        name: cluster_node_info
        namespace: ''
      - description: Set the cgroup driver in kubeadm's ConfigMap.
        name: kubeadm_cgroup_driver
        namespace: ''
      - description: Back up LXC containers, verify the backups and prune old ones.
        name: lxc_backup
        namespace: ''
      - description: Work out how later plays reach a host's containers.
        name: lxc_container_hosts
        namespace: ''
      - description: Carry out one step of moving an LXC container.
        name: lxc_move
        namespace: ''
      - description: Take, restore and remove snapshots of LXC containers.
        name: lxc_snapshot
        namespace: ''
      - description: Tell what keeps a node from an upgrade.
        name: node_readiness_info
        namespace: ''
    plugins:
      inventory:
        - description: Make a host of each container in lxc_container_list.
          name: lxc
          namespace: null
    release_date: '2026-12-27'
  1.0.0:
    changes:
      breaking_changes:
        - A published port now follows each rule of the host's firewall that names
          the port. This holds for ports that are published already. If the firewall
          accepts the port from some clients only, only they reach it; if it drops
          the port, the port is closed, and a new one is refused. ufw's stock rules
          drop ports 67, 68, 137, 138, 139 and 445. Before the first ``provision``,
          run the playbook ``audit``, which reports the affected ports as ``port_too_wide``,
          and give each port that must stay open an ``allow_from`` (``[0.0.0.0/0]``
          for every client).
        - On a host with an ``lxc_container_list``, the playbook ``audit`` reports
          drift and failed units as warnings, which fail the host if ``berth_audit_fail_on``
          is ``warning``, ``any`` or ``lxc``. Run the playbook ``status`` first, and
          fix what it lists.
        - The filters ``backup_summary``, ``cleanup_summary``, ``move_summary``, ``provision_summary``,
          ``switch_summary``, ``rollout_outcome``, ``rollout_progress``, ``rollout_settings``,
          ``rollout_turn``, ``lxc_entries``, ``lxc_unmatched`` and ``host_pattern``,
          and the modules ``lxc_move`` and ``lxc_container_hosts``, are now internal,
          and have no redirects. Call the playbooks and roles instead, and read the
          stats that the playbooks publish, such as ``berth_backup`` and ``berth_move``.
        - The first task that changes a container or names a port updates ``berth-network.service``.
          Release 0.2.0 then refuses to provision the host, and cannot read a container
          that has a port with ``allow_from``. Upgrade every controller before the
          first run of this release.
        - The playbook ``backup`` also backs up every container of ``lxc_container_list``,
          in any ``lxc_path``, and fails for a listed container that does not exist.
          Create the container, take it off the list, or set ``berth_backup_containers``.
        - audit, cleanup and the other playbooks - ``all`` no longer includes the
          hosts that are containers. To include them, set ``berth_hosts=all,lxc_containers``.
        - backup playbook - the run fails if ``berth_backup_containers`` has only
          globs, and no container of any host matches. Remove the variable, or use
          ``*``.
        - lxc inventory plugin - a value in an entry's ``vars`` or in ``compose``
          that is made from a vault string stays encrypted, so an AWX job needs the
          vault credential. A number or a parsed document cannot stay encrypted and
          is refused; move such a variable to the container's ``host_vars``.
        - 'lxc inventory plugin, lxc_container role - a container''s task fails if
          its connection is ``local``, or leads to its LXC host. Use ``delegate_to``
          to run a task on the controller or the LXC host. The containers get ``ansible_shell_type:
          berth.containers.lxc_guard``; do not override that variable. In AWX, sync
          the inventory source.'
        - lxc_backup - a ``dest`` or ``work_dir`` in any container's storage, or in
          a directory that any container mounts, is refused, because that container
          could read every backup. Choose another directory, or remove the mount.
        - 'lxc_backup - a backup now holds each writable mount on a local file system,
          and the disks that are mounted below the rootfs. Before the first run, give
          ``backup: false`` to each mount that is too large or is backed up elsewhere,
          and run ``provision``; or set ``mounts: false`` (``berth_backup_mounts``)
          to leave all mounts out as before. A mount needs room for one copy in ``work_dir``,
          and for each kept backup in ``dest``. Where the room is lacking, that container''s
          backup fails before the disk is full, and nothing is pruned.'
        - lxc_backup - a container that is blocked from starting by an unfinished
          restore or move now fails instead of being skipped. Finish its restore or
          move, or leave it out of ``containers``. A container that has moved away
          is still skipped.
        - lxc_backup, lxc_snapshot - an ``lxc_path`` that does not exist fails the
          task, unless the task removes snapshots. Correct the path, or leave that
          host out.
        - lxc_container_ext - ``archive`` packs a running container from a copy, so
          that the container is frozen only for a moment. That needs rsync, and room
          for the copy in the container's directory. Where there is no room, stop
          the container first, or use ``lxc_backup`` with ``work_dir``.
        - lxc_container_ext - ``ports`` takes at most 1000 entries for a container.
          Write consecutive ports as a range.
        - lxc_container_ext - a ``bootstrap.script`` without a ``#!`` line runs as
          ``sh -e``. Begin a script with ``#!/bin/sh`` if it relies on ignored failures.
          No recorded bootstrap runs again.
        - lxc_container_ext - a clone no longer runs the ``lxc.hook.clone`` scripts
          of its source's config. Move their work into the clone's ``bootstrap``.
        - lxc_container_ext - a container that is restored from a backup or an archive
          without one of its mounts stays stopped while the mount's source is empty.
          Put the data in the source, or any file to start without the data, or set
          the mount to null.
        - lxc_container_ext - a new container with a static ``ipv4`` on one of the
          host's NAT bridges, and no other default route, gets the bridge as its gateway.
          Set ``gateway`` to null to create a container without a default route. Existing
          containers get no gateway.
        - lxc_container_ext - a new mount with an empty source no longer hides the
          files at its path. With ``create`` the source gets the files, and without
          it the task is refused. To hide the files on purpose, put any file in the
          source.
        - lxc_container_ext - a new static address is refused if ConnMan, wicked or
          ``dhcpcd@NAME.service`` is enabled in a guest with systemd. Disable the
          service, or reserve the address on the DHCP server.
        - lxc_container_ext - a restore under another name, or a clone of a snapshot,
          is refused while the original has a writable mount. Name the mount in the
          entry's ``mounts``, with the same source to share it as before, with another
          source to get a copy, or as null to drop it.
        - lxc_container_ext - a rootfs of the kind ``nbd`` can no longer be archived
          or cloned. Stop the container and copy its disk image yourself.
        - lxc_container_ext - a task that names an existing clone and removes its
          source is refused if the source has changed since, or if an earlier release
          made the clone. Remove the source in a task that does not name the clone.
        - 'lxc_container_ext - after a move with ``berth_move_remove_source``, the
          source refuses to create a container of that name. Take the container off
          that host''s list. To use the name again, run ``state: absent`` for it once.'
        - lxc_container_ext - on lxc-net's bridge and the bridges of ``lxc_host_networks``,
          a new address or gateway outside the bridge's subnets is refused, and so
          are ``gateway6`` on a bridge without IPv6 and a ``gateway`` of ``dev``.
          Correct the address, or set ``gateway`` to null for a subnet among containers
          only.
        - lxc_container_ext - on lxc-net's bridge and the bridges of ``lxc_host_networks``,
          the bridge's DNS server replaces the servers in the image's ``/etc/resolv.conf``.
          This applies to a new container or clone with a static ``ipv4``, and to
          a new container with DHCP that has networkd and no systemd-resolved. Set
          ``bootstrap.nameservers`` to use other servers.
        - lxc_container_ext - published ports need the program ``tc``. On the Red
          Hat family, run the role ``lxc_host``, or install ``iproute-tc`` yourself
          if you set ``lxc_host_install`` to false.
        - 'lxc_container_ext, lxc_container role - a new container from a template
          or an image is unprivileged. Existing containers are not changed. To keep
          creating privileged containers, set ``unprivileged: false`` for the container
          or in ``lxc_container_defaults``. A ``config`` file, a raw ``lxc.idmap``,
          a clone''s source and a backup still decide for themselves. In an unprivileged
          container, a file that the host''s root writes into the rootfs belongs to
          ``nobody``; write such files through the connection plugin ``lxc_attach``.
          Before Linux 5.11 or LXC 5.0.1, except on Ubuntu, an overlay and its source
          need ``unprivileged: false``.'
        - 'lxc_container_ext, lxc_container role - a new writable mount that nobody
          in an unprivileged container could write to is refused, and so is a new
          mount whose source the container''s root cannot reach. Mounts that a container
          has already are not checked. Give the mount ``owner``, ``shift: true`` or
          ``read_only: true``, or create the container with ``unprivileged: false``.'
        - lxc_container_ext, lxc_container role - null in an entry, a task or a profile
          clears what a lower layer gave. Remove a null, or use ``omit``, where the
          lower layer's value is to apply; check ``lxc_path`` above all.
        - lxc_container_ext, lxc_snapshot, lxc_backup, move playbook - a task that
          would read or write on the mount point of a disk that is not mounted is
          refused. Before, the mount point was taken for an empty directory. Mount
          the disk, or remove it from ``/etc/fstab`` or from systemd's mount units.
        - 'lxc_container_info, audit - a privileged container has the finding ``privileged``
          (a note), and also ``privileged_nesting`` (a warning) if it allows nesting,
          as Debian''s ``default.conf`` does. An audit that fails on warnings now
          fails for such a container. Convert the container with ``unprivileged: true``
          and ``convert: true``, or set ``nesting: false``.'
        - lxc_host - release 8 of the Red Hat family is refused, as it has LXC 3 and
          a tar without zstd. Upgrade the host to release 9.
        - lxc_host role - after a flush of the firewall's rules, a bridge that is
          not routed has no outbound access until ``berth-network.service`` has restored
          its rules. Keep that service running, or set ``lxc_host_routed`` to true.
        - lxc_host role - installs and starts lxcfs, so ``free`` and ``/proc/cpuinfo``
          show a container's limits from its next start. To keep lxcfs off a host,
          set ``lxc_host_lxcfs`` to false.
        - lxc_host role - on an isolated bridge, the host reaches containers only
          from its address on that bridge. Bind a client on the host to that address,
          or to none.
        - lxc_host role - other machines now reach only the published ports of containers,
          on lxc-net's bridge and on the bridges of ``lxc_host_networks``, over IPv4
          and IPv6 and also with ``lxc_host_firewall=none``. If a neighbour, a VPN
          client or a Docker container connects to a container's own address, set
          ``lxc_host_routed`` (or ``routed`` in ``lxc_host_networks``) to true before
          you upgrade. While such a connection is open and the option is not set,
          the run fails and changes nothing.
        - 'lxc_snapshot - ``state: restored`` keeps the state from before as the snapshot
          ``before-restore-TIME``, until the next restore. If you need the space back,
          add a task with ``state: absent`` and ``name: before-restore-*``.'
        - lxc_snapshot - a restore leaves the container's network interfaces, mounts,
          devices, includes and confinement as they are today, and warns where the
          snapshot's differ. To take such a change back, change the container's entry.
        - 'lxc_snapshot - a task that names an existing snapshot warns with the snapshot''s
          age. Set ``replace: true`` in a task that runs before each update, or ``replace:
          false`` to keep the old snapshot without a warning.'
        - move playbook - a writable mount that is not copied, such as one on NFS,
          must have files on the target if it has files on the source. Mount it there
          first, or name it in ``berth_move_skip_mounts``.
        - 'move playbook - the files of each mount whose ``backup`` is true, by default
          every writable mount on a local file system, now go with the container.
          The move is refused if the mount''s source on the target has files, or if
          another container uses the source. If you copy a mount yourself, or if it
          is too large to pass through the controller, name it in ``berth_move_skip_mounts``
          or give it ``backup: false``.'
        - node_readiness_info, cgroup_mode - a container under gVisor or Kata cannot
          be checked, so the node is not ready while such a container runs. Stop the
          container before ``switch_cgroup_mode``, or check its programs yourself
          and set ``berth_cgroup_mode_force``.
        - playbooks - a ``--limit`` that leaves a playbook no host fails the run,
          unless the run has other plays. ``backup`` also fails if the limit names
          a container without its LXC host; use ``-e berth_backup_containers=NAME.HOST``.
        - playbooks and roles - a boolean must be ``true``, ``false``, ``yes``, ``no``,
          ``on``, ``off``, ``1`` or ``0``. Correct any other value.
        - playbooks and roles - a variable whose name is near one of the collection's,
          such as ``lxc_host_domian``, is refused with the likely name. Correct the
          name, or rename a variable of your own.
      bugfixes:
        - A container whose directory has a path of over 90 bytes gets its ports and
          its DNS name.
        - A container whose port rules cannot be loaded fails alone, and no longer
          blocks the other ports or the isolation.
        - A copy from ext4 to XFS lost the ACLs, and gave the group the rights of
          the ACL's mask.
        - A frozen container is frozen again after a rename, a move, a failed move,
          a failed clone, a rollback, and a killed run.
        - A move to a host with SELinux no longer tries to remove the labels of files.
        - A second address inside a container no longer takes the container's ports
          and DNS name.
        - A task that fails in a playbook now shows as failed to callbacks and AWX.
          Ansible prints the error at that task, and the summary points to it.
        - If a container swapped two directories during a snapshot, a backup or a
          move, and their files had equal sizes and times, the copy had the old content
          under the new name.
        - Messages name a playbook's or a role's variables without rewriting the output
          of other programs.
        - The audit reports a container whose backups were deleted, and no longer
          a container that was just restored from a recent backup.
        - 'The playbooks ``provision``, ``switch_cgroup_driver`` and ``switch_cgroup_mode``
          publish ``status: unreachable`` for an unreachable host, also if no host
          can be reached.'
        - backup playbook - a name in ``berth_backup_containers`` fails only if no
          host has that container.
        - berth-network.service - a container whose ``berth.json`` cannot be read
          no longer loses its published ports silently. The service logs the error,
          and keeps the ports until the container stops.
        - berth-network.service - under SELinux, the files with the containers' DNS
          names get the type ``dnsmasq_etc_t``. The policy of Fedora and Red Hat does
          not let dnsmasq read the default type of ``/run``.
        - cgroup_cleanup - an empty cgroup ``lxc/NAME`` counts as a leak only on a
          host with LXC 3 or older, or with that ``lxc.cgroup.pattern``.
        - cgroup_cleanup - the old driver's tree is removed also after kubelet's config
          file was written again, as by ``kubeadm upgrade``.
        - cgroup_driver role - after a rollback the role waits for the node and its
          API server, and the summary reports the rollback.
        - cgroup_driver role - an API server that does not answer is no longer reported
          as a missing node.
        - cgroup_mode - ``exclude_handlers`` leaves the named handlers alone. Before,
          the module refused the change and reported each handler as a component that
          is not installed.
        - cgroup_mode - a running container of Incus or LXD is no longer reported
          as lost at the reboot, unless the container is ephemeral. Its name in ``disrupted``
          now names the manager, as in ``web (Incus)``.
        - cgroup_mode - a switch to ``hybrid`` or ``v1`` is refused if the kernel
          has no memory controller for cgroup v1.
        - cgroup_mode - grubby no longer destroys ``GRUB_CMDLINE_LINUX_DEFAULT`` in
          ``/etc/default/grub``. The module backs up and edits the file itself, and
          refuses an assignment that it cannot edit safely. Check that line on Red
          Hat hosts that 0.2.0 switched.
        - cgroup_mode - in an image, ``$kernelopts`` is read and edited in ``grubenv``,
          so that the next kernel boots the new mode too.
        - lxc_attach connection - ``pipelining`` in the section ``ssh_connection``,
          ``ANSIBLE_SSH_PIPELINING`` and ``ansible_ssh_pipelining`` are no longer
          ignored.
        - lxc_backup - retention keeps the newest backup of each mount, and the backups
          of an earlier container with the same name. A backup that is damaged or
          dated in the future displaces no other. Backups from before a rename or
          a move are pruned, if they were made with this release.
        - lxc_backup, lxc_container_ext - a backup or an ``archive`` of an empty rootfs
          fails.
        - lxc_backup, lxc_container_ext - a backup or an ``image`` that is compressed
          with zstd can be read with a tar older than 1.31.
        - lxc_backup, lxc_snapshot - an unexpected error for one container no longer
          ends the task. A truncated ``.tar.gz`` among the backups was such an error.
        - lxc_container_ext - ``archive`` keeps the tarball of an earlier container
          with the same name.
        - lxc_container_ext - ``restore_from`` does not trust a backup that is dated
          in the future.
        - lxc_container_ext - a clone no longer gets the MAC address, veth name, static
          address or autostart that an included file gives its source.
        - lxc_container_ext - a clone no longer warns of the ``template_options``
          of a template that ``clone_from`` has replaced.
        - lxc_container_ext - a container is created from a template or an image also
          if its directory already has files such as hook scripts, as OpenStack-Ansible
          writes them. A failed creation keeps the files.
        - lxc_container_ext - a container no longer starts at boot, or by hand, on
          the empty mount point of a disk that is not mounted. A container that exists
          gets this check with the next change to its mounts.
        - lxc_container_ext - a container on ZFS is not removed while other datasets
          are inside its dataset, as LXC would destroy them too.
        - lxc_container_ext - a container that stays stopped is no longer set up for
          a static address that its config has already.
        - lxc_container_ext - a container whose rename fails at the last step is started
          again under its old name.
        - lxc_container_ext - a container whose two hooks are one script in its directory
          can be cloned.
        - lxc_container_ext - a container with a static address gets the bridge's
          search domain, also under systemd-resolved.
        - lxc_container_ext - a link-local static address is recognised, and is listed
          in ``ips``.
        - lxc_container_ext - a new container on ZFS is refused if its dataset exists,
          as LXC would overwrite the dataset's files.
        - lxc_container_ext - a new or changed IPv4 address is written with its broadcast
          address. On LXC 5.0.2 the boot of a networkd guest waited two minutes without
          it.
        - lxc_container_ext - a new unprivileged container on an overlay can create
          a directory again that it has deleted, from Linux 5.11 and LXC 5.0.1.
        - lxc_container_ext - a new unprivileged container with systemd-networkd and
          no udev gets an address, and its systemd is not degraded.
        - lxc_container_ext - a port that a NAT rule of Incus, Docker or the administrator
          has is refused.
        - lxc_container_ext - a program of the host that begins to listen on a published
          port gives a warning.
        - lxc_container_ext - a raw key that is in force already no longer counts
          as a change because an earlier line has the same key.
        - lxc_container_ext - a restore no longer fails if ``container_config`` names
          an include in the container's directory.
        - lxc_container_ext - a restore that fails or is killed leaves each mount's
          source as it was, and no later restore overwrites files there.
        - lxc_container_ext - a static address that a running container of another
          manager has on the same link is refused.
        - lxc_container_ext - a static stanza of ifupdown, or an enabled dhcpcd, no
          longer adds a second address or replaces the static address.
        - lxc_container_ext - a task on the target of an unfinished move is refused,
          and no longer discards the arriving copy.
        - lxc_container_ext - an unprivileged container can be created from an image
          or a template's input that only root can read, and from an image that was
          packed on the host from an unprivileged container's rootfs.
        - lxc_container_ext - an unprivileged container can reach a mount's source
          that ``create`` has created under a strict umask.
        - lxc_container_ext - check mode fails, as a real run does, if ``restore_from``
          has no backup of the container.
        - lxc_container_ext - containers on ``loop`` storage, in one task or in concurrent
          runs, no longer fail with "Failed to set loop fd".
        - lxc_container_ext - refuses to make a container ephemeral if its volume
          was not created for it, as it already did for a directory. LXC would delete
          the volume when the container stops.
        - lxc_container_ext - the ``download`` and ``local`` templates keep file capabilities,
          so ``ping`` works for ordinary users.
        - lxc_container_ext - the edits for a static address and for a clone's identity
          no longer follow a guest's symlink into a directory that is mounted from
          the host.
        - lxc_container_ext - where firewalld runs with ``StrictForwardPorts=yes``,
          which rejects every published port, a new port is refused and an existing
          port is the finding ``port_blocked``.
        - lxc_container_info - reports no problems for an ``lxcbr0`` that another
          program provides while lxc-net is disabled.
        - lxc_host - firewalld 2 is recognised with the iptables backend, and gets
          the zone ``berth``.
        - lxc_host - the error of a failed installation with dnf names the cause.
        - lxc_host role - a host with IPv6 turned off gets a bridge with IPv4 on LXC
          6.0.4 and later, where lxc-net failed.
        - lxc_host role - a program that holds port 53 on all addresses is named before
          anything changes.
        - lxc_host, lxc_container_ext - the task fails if Python's loader gives no
          source for the network service, instead of installing empty files.
        - lxc_snapshot - ``keep_last`` does not count a snapshot that is dated in
          the future.
        - lxc_snapshot - warns when the container had to be killed for a restore.
        - lxc_snapshot, lxc_container_ext, move playbook - a disk that the host has
          mounted below the rootfs is part of a snapshot and its restore, of a full
          clone, and of a move.
        - move playbook - the copy no longer hangs on a source whose ``cat`` splices,
          as that of uutils does.
        - node_readiness_info - OpenJDK before 8u512, 11.0.32, 17.0.20, 21.0.10 or
          25 is reported where ``/proc/cgroups`` lacks ``memory`` or ``cpuset``, as
          on Debian 13. Such a JVM ignores its container's limits. From 8u512, OpenJDK
          8 gets a warning, as its fix is not confirmed.
        - node_readiness_info - Red Hat 8's kernel is checked by its controllers,
          and no longer counts as too old.
        - node_readiness_info - a running container of Incus or LXD is judged by the
          programs in it, and no longer leaves the host ``incomplete``. Podman's containers
          are reported by name.
        - node_readiness_info - containerd 2.2.2 is advised instead of 2.2.0, and
          2.2.0 or 2.2.1 with ``registry.mirrors`` is a finding. The table of versions
          has containerd 2.4, which removes ``enable_cdi`` and ``cni.bin_dir``, and
          the releases for Kubernetes 1.37.
        - node_readiness_info, cgroup_mode - an ``lxc.include`` of a missing directory
          with a final slash is accepted, as LXC accepts it. A container that includes
          the ``userns.conf`` of Debian 13 counted as unreadable.
        - runtime_cgroup_driver - a host with the kubelet of k0s or of an unknown
          distribution is refused. Before, only Docker was switched there.
        - runtime_cgroup_driver - a rollback ends the sandboxes that containerd was
          still creating.
        - runtime_cgroup_driver - a switch is now finished or rolled back even if
          the whole login session is killed. Before, kubelet could stay stopped.
        - runtime_cgroup_driver - in an image with containerd 2.3, an imported file
          of an older config version is read and switched.
        - runtime_cgroup_driver - the refusal for CRI-O names the flag or file that
          sets the driver, and a ``monitor_cgroup`` or ``conmon_cgroup`` that must
          change.
      major_changes:
        - Backups can go to a restic repository. ``lxc_backup`` and the playbook ``backup``
          take the options ``repository``, ``password_file`` or ``password``, ``secret_environment``,
          ``init`` and ``lock_timeout``, and ``restore_from`` takes a mapping that
          names a repository and its key. The playbooks install restic when a repository
          is named.
        - The new playbook ``adopt`` writes the ``lxc_container_list`` that describes
          a host's existing containers.
        - The new playbook ``restore`` lists backups, restores single files, restores
          a container in place with a snapshot of the state before, brings a wiped
          host back, and runs drills. It works on a directory and on a restic repository,
          and publishes ``berth_restore``.
        - The new playbook ``status`` shows each container's state, usage, failed
          units, last backup and drift from ``lxc_container_list``.
        - The new playbook ``update`` takes a snapshot of one container after another,
          upgrades its packages or runs your tasks, and checks it. A failure rolls
          that container back and stops the run.
      minor_changes:
        - A snapshot, a backup, an archive, a restore or a clone leaves a tenth of
          the disk free, at most 256 MB. A copy that cannot fit is refused beforehand,
          or stopped in time, with an error that names the disk.
        - Task names, summaries, error messages, and the reasons, fixes and titles
          of findings use plainer words. Finding codes, result keys and statuses are
          unchanged, so match on those and not on the text.
        - The collection no longer replaces a function of ansible-core to pack its
          modules, and adds no importer on the host.
        - The manual has a tutorial, how-to pages named after tasks, and a troubleshooting
          page.
        - The playbook ``provision`` prints what a container has and its entry does
          not name, and publishes that as ``drift``.
        - '``berth_metrics_dir`` has the playbooks ``audit``, ``backup``, ``cleanup``
          and ``status`` write metrics for node_exporter''s textfile collector. ``examples/prometheus``
          has alert rules.'
        - audit - lists the restic repositories that containers are backed up to.
          A repository that cannot be opened is the new finding ``backup_unchecked``.
        - audit - more dying cgroups than ``berth_audit_dying_max`` (1000) are the
          warning ``dying``.
        - audit, cgroup_limits_info - running containers of Incus, LXD and Podman,
          whose limits are not read, are listed as ``not_read``.
        - backup - the key ``backup`` of an entry of ``lxc_container_list``, of a
          profile or of ``lxc_container_defaults`` is that container's own policy.
          It takes ``enabled`` and the options of ``lxc_backup``, and overrides the
          playbook's variables.
        - backup playbook, lxc_container role - ``berth_backup_containers`` and ``lxc_container_only``
          take inventory names such as ``web.host1``, and a limit such as ``!web.host1``
          leaves that container out.
        - cgroup_driver role - the new entry point ``mode`` switches the cgroup mode,
          as the playbook ``switch_cgroup_mode`` does.
        - lxc inventory plugin, lxc_container role - the containers of an LXC host
          are in the group ``lxc_containers_on_HOST``.
        - lxc_attach connection - a play over many containers of one host keeps within
          sshd's default ``MaxSessions`` and ``MaxStartups``. The plugin opens an
          additional SSH connection for every eight forks.
        - 'lxc_attach connection - pipelining is on by default, and each task needs
          less work on the controller and the host. Set ``ansible_pipelining: false``
          to turn pipelining off.'
        - lxc_backup - ``exclude`` leaves paths out of a backup, and ``before_command``
          runs in the container before the copy.
        - lxc_backup - a backup holds the includes and hooks that no package brings,
          and ``left_out`` gives the reason for each mount that it lacks.
        - lxc_backup - the option ``listed`` adds containers from other directories.
        - lxc_container_ext - ``exclusive`` removes the ports, mounts and devices
          that a container's entry does not name.
        - lxc_container_ext - a ``template``, ``backing_store`` or ``bootstrap`` that
          a task gives to all its ``containers`` no longer causes a warning for a
          container that the module did not create. ``bootstrap.existing`` set to
          ``skip`` ends that warning too.
        - lxc_container_ext - a full clone no longer goes through ``lxc-copy``. The
          clone gets its own includes, seccomp profile and network scripts from the
          source's directory, the source's rootfs may have any path, and ``vg_name``,
          ``lv_name``, ``thinpool``, ``fs_type`` and ``zfs_root`` apply to the clone.
        - lxc_container_ext - a higher ``generation`` creates the rootfs anew and
          runs the bootstrap, and keeps the addresses, ports, mounts and SSH host
          keys. The old rootfs becomes a snapshot, and comes back if the new rootfs
          fails.
        - lxc_container_ext - a mount takes ``convert``, which lets a conversion shift
          its files, and ``shift``, for an idmapped mount.
        - lxc_container_ext - a restore brings back the includes and hooks that the
          host lacks. A warning names a backup from another host, and an older backup
          that has the files of a mount which the newest backup lacks.
        - lxc_container_ext - an entry of ``ports`` may be a mapping with ``port``
          and ``allow_from``, which lists the clients that may reach the port.
        - lxc_container_ext - an interface's gateway is removed with its last address,
          and follows the interface to another of the host's bridges, unless the task
          names ``gateway``.
        - lxc_container_ext - if root has no subordinate ids, the module adds a range.
        - lxc_container_ext - on a host with cgroup v2, ``migrate_config`` also removes
          the ``lxc.cgroup.*`` limits and device rules that have a v2 counterpart,
          as LXC 7 does not load them. An included file is edited too, if every container
          that loads the file has the counterpart, and neither a package nor Ansible
          manages the file.
        - lxc_container_ext - templates that refuse an id map, such as ``debian``
          and ``alpine``, create unprivileged containers.
        - lxc_container_ext - the option ``convert`` brings an existing container
          to the named ``unprivileged`` and ``idmap`` with one restart, and puts the
          container back if it does not start or fails ``wait_for``. A snapshot from
          before the conversion gets the new ids when it is restored.
        - 'lxc_container_ext - the option ``idmap`` with the value ``isolated`` gives
          a container 65536 ids of its own. ``unprivileged: false`` overrides an ``idmap``
          from the defaults or a profile.'
        - lxc_container_ext - warnings name the mount sources that a removal keeps,
          and a ``renamed_from`` that does not exist.
        - lxc_container_ext, move playbook - a restore or a move onto a host that
          does not grant the container's range of ids shifts the files to a range
          that the host grants.
        - lxc_container_info - reports the new findings ``port_blocked``, ``port_conflict``,
          ``port_too_wide`` and ``ports_unpublished`` for published ports, ``backup_damaged``
          for a backup that was damaged after its verification, and the note ``no_lxcfs``
          if containers with limits see the host's memory and CPUs.
        - lxc_container_info - returns each container's ``generation``, ``idmap``,
          ``mounts`` and ``unprivileged``. The new option ``details`` adds ``usage``,
          ``os``, ``failed_units`` and ``definition``, which is the entry that describes
          the container.
        - lxc_host - kernel limits that are read-only cause one warning, and not a
          warning on every run.
        - lxc_host - on a host that release 0.1.0 set up, the next run installs ``berth-network.service``
          and sets up DNS names for containers, as on a new host. No container is
          restarted. While containers run, the names wait for a reboot or for ``systemctl
          restart lxc-net``, and the role warns of that.
        - lxc_host role - warns if the DHCP server of a bridge has died, and names
          the command that starts the server again.
        - 'lxc_snapshot - a mount with ``snapshot: true`` is part of snapshots and
          of their restore. A restore names each writable mount that it leaves as
          it is. The new result keys are ``old_state`` and ``mounts_left_out``.'
        - lxc_snapshot, lxc_backup - the new option ``max_freeze`` (``berth_backup_max_freeze``)
          limits the freeze, by default to 5 seconds. The files are copied in passes
          until the last pass fits, and that pass copies only what changed and reads
          no holes. If the last pass cannot fit, the copy is still created, and a
          warning names the files that took the time.
        - lxc_snapshot, lxc_backup, move - containers on ZFS can be snapshotted, backed
          up and moved.
        - move - the summary gives each container's new inventory name, and the DNS
          names that the container no longer resolves. Each of the ``containers``
          of ``berth_move`` has them as ``inventory_name`` and ``lost_dns_names``.
        - move playbook - ``berth_move_container`` also takes a list or globs. The
          containers move one after another, up to the first failure, and ``berth_move``
          has the new keys ``containers`` and ``not_tried``.
        - move playbook - if the controller dies after the stop and before the target
          is told to start the container, the source starts the container again after
          ``berth_move_resume_after``.
        - node_readiness_info, audit - the target ``lxc`` (``berth_audit_lxc``) names
          each config and included file that LXC 7 does not load.
        - playbooks - a summary counts the warnings that Ansible has printed, and
          no longer repeats them. The published ``warnings`` are unchanged.
        - provision - the summary has a row for each change to the host, and cuts
          none off.
        - runtime_cgroup_driver - warns if an edited file says that Ansible manages
          it, or if a service writes the file at boot.
        - runtime_cgroup_driver_info - the finding ``stray_process`` names each process
          that is left in the old driver's cgroups.
      release_summary: 'To upgrade from 0.2.0, most users need these steps, in this
        order:


        1. Upgrade the collection on every controller. Release 0.2.0 refuses to provision
        a host that this release has changed.

        2. If other machines connect to the containers'' own addresses, set ``lxc_host_routed:
        true``. Otherwise they now reach only published ports.

        3. If new containers must be privileged, set ``unprivileged: false``. Existing
        containers are not changed.

        4. Backups and moves now include writable mounts. Give ``backup: false`` to
        each mount that is too large or is backed up elsewhere.

        5. A bootstrap script now stops at its first failing command. Begin the script
        with ``#!/bin/sh`` if it relies on ignored failures.

        6. Run the playbook ``audit``. Give each port that it reports as ``port_too_wide``
        an ``allow_from``, or the host''s firewall will restrict the port.

        7. Run the playbook ``provision`` with ``--check --diff``, and then without
        these options, before the next backup.


        "Breaking Changes and Upgrade Steps" below has the full list.


        This release adds the playbooks ``restore``, ``update``, ``adopt`` and ``status``,
        backups to restic repositories, and metrics for Prometheus.

        '
      security_fixes:
        - lxc_attach connection - where the controller is the LXC host, a task in
          a container can no longer open the terminal of ``ansible-playbook``. The
          terminal was within reach with ansible-core before 2.19.
        - lxc_backup and the playbook ``move`` wrote ``verify_command`` to the host's
          journal. If your command holds a password, change the password. ``lxc_backup``
          no longer logs its arguments or returns them as ``invocation``.
        - lxc_container_ext - a UDP flow ends when its published port is removed or
          no longer admits the client.
        - lxc_container_ext - a flush of the firewall's rules no longer lets a container
          reach the host's ``127.0.0.1``.
        - lxc_container_ext, lxc_snapshot, lxc_host role - a diff hides the values
          of ``lxc.environment``, which it showed even as the context of another change.
          If a log of ``--diff`` has such a secret, change the secret.
        - lxc_host role - an isolated bridge stays isolated while the firewall's rules
          are flushed, the network service is stopped, or its settings are damaged.
    fragments:
      - adopt.yml
      - backup-data.yml
      - boot-loaders.yml
      - clone-hooks.yml
      - closed-networks.yml
      - connection.yml
      - controller.yml
      - conversion.yml
      - copies.yml
      - disk-checks.yml
      - driver-neighbours.yml
      - lxc-features.yml
      - manual-containers.yml
      - mode-excluded-handlers.yml
      - moves-take-the-data.yml
      - neighbours-of-lxc.yml
      - network-service-and-successor.yml
      - new-users.yml
      - no-silent-mistakes.yml
      - one-downtime.yml
      - plain-findings.yml
      - port-access.yml
      - readiness-and-neighbours.yml
      - real-neighbours.yml
      - release.yml
      - restic.yml
      - restores.yml
      - snapshots-hold-the-data.yml
      - status-and-metrics.yml
      - the-right-data.yml
      - unprivileged.yml
      - update-and-generation.yml
      - working-network.yml
      - zfs.yml
    plugins:
      shell:
        - description: The shell sh, for a container whose tasks must not run on its
            LXC host
          name: lxc_guard
          namespace: null
    release_date: '2026-12-31'
