minor_changes:
  - lxc_container_ext, lxc_container_info - many messages are reworded in plain terms. Finding codes and result keys are
    unchanged. A conflict over an address, a port or a ``directory`` now reads the same for all three.
bugfixes:
  - lxc_container_ext - refuses to make a container ephemeral if its volume was not created for it, as it already did for
    a directory. LXC would delete the volume when the container stops.
