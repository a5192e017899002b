breaking_changes:
  - lxc_container_ext - a clone no longer runs the ``lxc.hook.clone`` scripts of its source's config. Move their work into
    the clone's ``bootstrap``.
minor_changes:
  - lxc_backup - warns of a file system that the host has mounted inside a container's rootfs, which the backup omits.
