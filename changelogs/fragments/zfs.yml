minor_changes:
  - lxc_snapshot, lxc_backup, move - containers on ZFS can be snapshotted, backed up and moved.
bugfixes:
  - lxc_container_ext - a new container on ZFS is refused if its dataset exists, as LXC would overwrite the dataset's files.
  - lxc_container_ext - a container on ZFS is not removed while other datasets are inside its dataset, as LXC would destroy them too.
