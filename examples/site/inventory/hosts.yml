---
lxc_hosts:
  hosts:
    lxc1.example.org:
