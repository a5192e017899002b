breaking_changes:
  - lxc_container_ext - a clone no longer runs the ``lxc.hook.clone`` scripts of its source's config. Move their work into
    the clone's ``bootstrap``.
