---
__lxc_container_narrowed: "{{ lxc_container_only not in [[], '', '[]', none] }}"
__lxc_container_globs: "{{ __lxc_container_selection.containers if __lxc_container_narrowed else ['*'] }}"
