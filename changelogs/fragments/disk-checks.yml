bugfixes:
  - >-
    lxc_container_ext - a container no longer starts at boot, or by hand, on the empty mount point of a disk that is not mounted.
    A container that exists gets this check with the next change to its mounts.
  - cgroup_cleanup - an empty cgroup ``lxc/NAME`` counts as a leak only on a host with LXC 3 or older, or with that ``lxc.cgroup.pattern``.
