---
breaking_changes:
  - >-
    playbooks and roles - a variable whose name is near one of the collection's, such as ``lxc_host_domian``, is refused
    with the likely name. Correct the name, or rename a variable of your own.
  - >-
    playbooks and roles - a boolean must be ``true``, ``false``, ``yes``, ``no``, ``on``, ``off``, ``1`` or ``0``.
    Correct any other value.
  - >-
    playbooks - a ``--limit`` that leaves a playbook no host fails the run, unless the run has other plays. ``backup``
    also fails if the limit names a container without its LXC host; use ``-e berth_backup_containers=NAME.HOST``.
  - >-
    audit, cleanup and the other playbooks - ``all`` no longer includes the hosts that are containers. To include them,
    set ``berth_hosts=all,lxc_containers``.
  - >-
    backup playbook - the run fails if ``berth_backup_containers`` has only globs, and no container of any host matches.
    Remove the variable, or use ``*``.
  - >-
    lxc inventory plugin, lxc_container role - a container's task fails if its connection is ``local``, or leads to its
    LXC host. Use ``delegate_to`` to run a task on the controller or the LXC host. The containers get
    ``ansible_shell_type: berth.containers.lxc_guard``; do not override that variable. In AWX, sync the inventory source.
  - >-
    lxc inventory plugin - a value in an entry's ``vars`` or in ``compose`` that is made from a vault string stays encrypted,
    so an AWX job needs the vault credential. A number or a parsed document cannot stay encrypted and is refused;
    move such a variable to the container's ``host_vars``.
  - >-
    lxc_container_ext - a ``bootstrap.script`` without a ``#!`` line runs as ``sh -e``. Begin a script with ``#!/bin/sh``
    if it relies on ignored failures. No recorded bootstrap runs again.
  - >-
    lxc_container_ext, lxc_container role - null in an entry, a task or a profile clears what a lower layer gave. Remove a
    null, or use ``omit``, where the lower layer's value is to apply; check ``lxc_path`` above all.
minor_changes:
  - lxc inventory plugin, lxc_container role - the containers of an LXC host are in the group ``lxc_containers_on_HOST``.
  - >-
    backup playbook, lxc_container role - ``berth_backup_containers`` and ``lxc_container_only`` take inventory names such
    as ``web.host1``, and a limit such as ``!web.host1`` leaves that container out.
bugfixes:
  - backup playbook - a name in ``berth_backup_containers`` fails only if no host has that container.
  - lxc_container_ext - check mode fails, as a real run does, if ``restore_from`` has no backup of the container.
