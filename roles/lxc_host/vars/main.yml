---
# busybox is asked for only where there is none, as the static build replaces the one in the initramfs.
__lxc_host_wanted: >-
  {{ __lxc_host_packages.base + __lxc_host_packages.signatures
     + (__lxc_host_packages.apparmor if __lxc_host_found.apparmor else [])
     + (__lxc_host_packages.busybox if not __lxc_host_found.busybox else [])
     + (__lxc_host_packages.users if lxc_host_unprivileged_users else []) }}
__lxc_host_lacks_packages: >-
  {{ __lxc_host_installed.stdout_lines | select("eq", "installed") | list | length < __lxc_host_wanted | length }}
