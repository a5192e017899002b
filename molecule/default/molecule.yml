---
# A host without LXC gets the example inventory's containers.
ansible:
  env:
    LAB_IMAGE: bare-bookworm
  executor:
    args:
      ansible_playbook:
        - --extra-vars=@${MOLECULE_PROJECT_DIRECTORY}/examples/inventory/group_vars/lxc_hosts.yml
scenario:
  test_sequence: [create, prepare, check, side_effect, converge, idempotence, verify, destroy]
