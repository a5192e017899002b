---
# Shared by every scenario.
prerun: false
dependency:
  enabled: false
ansible:
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}/.collections
      callback_result_format: yaml
    diff:
      always: true
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
