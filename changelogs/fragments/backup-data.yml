---
breaking_changes:
  - >-
    lxc_backup - a backup now holds each writable mount on a local file system, and the disks that are mounted below the
    rootfs. Before the first run, give ``backup: false`` to each mount that is too large or is backed up elsewhere, and
    run ``provision``; or set ``mounts: false`` (``berth_backup_mounts``) to leave all mounts out as before. A mount
    needs room for one copy in ``work_dir``, and for each kept backup in ``dest``. Where the room is lacking, that
    container's backup fails before the disk is full, and nothing is pruned.
  - >-
    lxc_backup - a ``dest`` or ``work_dir`` in any container's storage, or in a directory that any container mounts, is
    refused, because that container could read every backup. Choose another directory, or remove the mount.
  - >-
    lxc_backup - a held container now fails instead of being skipped, unless it has moved away. Finish its restore or
    move, or leave it out of ``containers``. An ``lxc_path`` that does not exist fails too.
  - >-
    The playbook ``backup`` also backs up every container of ``lxc_container_list``, in any ``lxc_path``, and fails for a
    listed container that does not exist. Create the container, take it off the list, or set ``berth_backup_containers``.
minor_changes:
  - lxc_backup - a backup holds the includes and hooks that no package brings, and ``left_out`` gives the reason for each mount that it lacks.
  - lxc_backup - the option ``listed`` adds containers from other directories.
  - lxc_container_info - the finding ``backup_damaged`` reports a backup that was damaged after it was verified.
security_fixes:
  - >-
    lxc_backup and the playbook ``move`` wrote ``verify_command`` to the host's journal. If your command holds a password,
    change the password.
bugfixes:
  - lxc_backup - an empty rootfs fails the backup, and so does a source, ``dest`` or ``work_dir`` on a disk that is not mounted.
  - >-
    lxc_backup - retention keeps the newest backup of each mount, and the backups of an earlier container with the same
    name. A backup that is damaged or dated in the future displaces no other. Backups from before a rename or a move
    are pruned, if they were made with this release.
  - lxc_container_ext - ``restore_from`` does not trust a backup that is dated in the future.
  - lxc_container_ext - ``archive`` keeps the tarball of an earlier container with the same name, and refuses an empty rootfs and a disk that is not mounted.
  - The audit reports a container whose backups were deleted, and no longer a container that was just restored from a recent backup.
