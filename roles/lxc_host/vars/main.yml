---
__lxc_host_missing: "{{ __lxc_host_found.missing_packages | default([]) }}"
__lxc_host_lacks_packages: "{{ __lxc_host_missing | length > 0 and not __lxc_host_obstacle | default('') }}"
__lxc_host_lacking: >-
  Not installed: {{ __lxc_host_missing | join(", ") }}. Templates, clones or unprivileged containers that need
  these packages will fail. The cause: {{ __lxc_host_obstacle | default('') }}
__lxc_host_not_installed: "{{ __lxc_host_lacking if __lxc_host_obstacle | default('') and __lxc_host_found.lxc_installed else '' }}"
