---
- name: Report which containers later plays cannot check
  ansible.builtin.debug:
    msg: "Later plays skip these containers, which only a real run would start or bootstrap: {{ __lxc_container_found.not_running | join(', ') }}"

- name: Read the inventory again
  ansible.builtin.meta: refresh_inventory
