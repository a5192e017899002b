---
galaxy_info:
  author: The berth.containers maintainers
  description: Switch the cgroup driver of Docker, containerd and kubelet, node by node
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: Debian
      versions: [bullseye, bookworm, trixie]
dependencies: []
