---
# A Docker host on cgroupfs, with a running container and settings of its own, is switched to systemd.
ansible:
  env:
    LAB_IMAGE: docker-bookworm
scenario:
  test_sequence: [create, prepare, check, side_effect, converge, idempotence, verify, destroy]
