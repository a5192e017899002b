---
bugfixes:
  - cgroup_mode - ``exclude_handlers`` leaves the named handlers alone. Before, the module refused the change and
    reported each handler as a component that is not installed.
