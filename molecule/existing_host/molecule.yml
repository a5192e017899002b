---
# A host with its own LXC set-up and a container in production gets both roles.
ansible:
  env:
    LAB_IMAGE: lxc-bookworm
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
