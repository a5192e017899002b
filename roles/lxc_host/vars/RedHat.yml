---
__lxc_host_settings_file: /etc/sysconfig/lxc-net
__lxc_host_query: [rpm, --query, "--queryformat=installed\\n"]
__lxc_host_packages:
  base: [lxc, lxc-templates, dnsmasq, nftables, shadow-utils, rsync, tar, ca-certificates, xz]
  signatures: [gnupg2]
  apparmor: []
  busybox: [busybox]
  users: [acl]
