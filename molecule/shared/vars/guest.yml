---
lab: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}/tools/lab"
guest: "molecule-{{ lookup('env', 'MOLECULE_SCENARIO_NAME') | replace('_', '-') }}"
guest_inventory: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/inventory/lab.json"
