---
__lxc_host_missing: "{{ __lxc_host_found.missing_packages }}"
__lxc_host_lacks_packages: "{{ __lxc_host_found.missing_packages | default([]) | length > 0 and not __lxc_host_obstacle | default('') }}"
