---
# For ansible-builder 3. Optional: the collection needs only ansible-core 2.15 or later, and ssh.
version: 3

images:
  base_image:
    # A placeholder: write an image with dnf, such as CentOS Stream 9, or pass --build-arg EE_BASE_IMAGE=IMAGE.
    name: registry.example.org/centos/centos:stream9

dependencies:
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  ansible_core:
    package_pip: ansible-core>=2.15
  ansible_runner:
    package_pip: ansible-runner
  galaxy: collections/requirements.yml
  system:
    - openssh-clients [platform:rpm]
    - sshpass [platform:rpm]

additional_build_steps:
  # The collection is fetched with git, before the system packages above are installed.
  append_base:
    - RUN $PKGMGR install -y git-core && $PKGMGR clean all
