---
__lxc_host_missing: "{{ __lxc_host_found.missing_packages | default([]) }}"
# lxcfs comes apart from the rest, so that a host whose sources lack it still gets LXC.
__lxc_host_batches: "{{ [__lxc_host_missing | reject('eq', 'lxcfs') | list, __lxc_host_missing | intersect(['lxcfs'])] | select | list }}"
__lxc_host_now: "{{ __lxc_host_finished if __lxc_host_finished.lxc_installed is defined else __lxc_host_found }}"
__lxc_host_lacks_packages: "{{ __lxc_host_missing | length > 0 and not __lxc_host_obstacle | default('') }}"
__lxc_host_lacking: >-
  Not installed: {{ __lxc_host_now.missing_packages | join(", ") }}. Templates, clones, unprivileged containers and
  views of limits that need these packages will fail. The cause: {{ __lxc_host_obstacle | default('') }}
# The obstacle may be that of restic, which is not among these packages.
__lxc_host_gave_up: "{{ __lxc_host_obstacle | default('') | length > 0 and __lxc_host_now.missing_packages | length > 0 }}"
__lxc_host_not_installed: "{{ __lxc_host_lacking if __lxc_host_gave_up | bool and __lxc_host_now.lxc_installed else '' }}"
