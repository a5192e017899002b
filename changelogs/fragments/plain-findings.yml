minor_changes:
  - The reasons, fixes and titles of findings, and the reasons that ``cgroup_cleanup`` and ``container_gc`` give, are
    reworded in plain terms. Finding codes and result keys are unchanged, so match on ``code`` and not on the text.
