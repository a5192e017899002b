bugfixes:
  - node_readiness_info - OpenJDK before 8u512, 11.0.32, 17.0.20, 21.0.10 or 25 is reported where ``/proc/cgroups`` lacks
    ``memory`` or ``cpuset``, as on Debian 13. Such a JVM ignores its container's limits.
  - node_readiness_info - Red Hat 8's kernel is checked by its controllers, and no longer counts as too old.
  - node_readiness_info - containerd 2.2.2 is advised instead of 2.2.0, and 2.2.0 or 2.2.1 with ``registry.mirrors`` is a
    finding. The table has containerd 2.4, the releases for Kubernetes 1.37, and the deprecated
    ``enable_cdi = false``.
