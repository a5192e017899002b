---
# AWX installs this whenever it syncs the project.
collections:
  # A placeholder: write the address of your clone, and pin `version` to a tag or a commit.
  - name: https://git.example.org/berth/containers.git
    type: git
    version: main
