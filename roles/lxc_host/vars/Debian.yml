---
__lxc_host_settings_file: /etc/default/lxc-net
__lxc_host_query: [dpkg-query, --show, "--showformat=${db:Status-Status}\\n"]
__lxc_host_packages:
  base: [lxc, dnsmasq-base, iptables, nftables, uidmap, rsync, wget, ca-certificates, xz-utils]
  # LXC 4's download template checks signatures.
  signatures: "{{ ['gnupg', 'dirmngr'] if ansible_facts.distribution_release in ['bullseye', 'focal'] else [] }}"
  apparmor: [apparmor]
  busybox: [busybox-static]
  users: [acl, dbus-user-session, libpam-cgfs, libpam-systemd]
