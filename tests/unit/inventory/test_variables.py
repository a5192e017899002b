import re

import pytest
from ansible_collections.berth.containers.plugins.plugin_utils._variables.known import ROOT, is_known, variables_of
from ansible_collections.berth.containers.plugins.plugin_utils._variables.mistakes import mistakes

# From the roles lxc_hosts and lxc_container_create of OpenStack-Ansible, with the defaults of their earlier releases.
OPENSTACK = """
lxc_container_allow_restarts lxc_container_backing_method lxc_container_backing_store lxc_container_base_delete
lxc_container_base_name lxc_container_base_name_prefix lxc_container_bind_mounts lxc_container_cache_files
lxc_container_cache_files_from_host lxc_container_cache_path lxc_container_caches lxc_container_commands
lxc_container_common_config lxc_container_config lxc_container_config_list lxc_container_create
lxc_container_create_cow lxc_container_default_bind_mounts lxc_container_default_config_list
lxc_container_default_interfaces lxc_container_default_mtu lxc_container_default_postdown lxc_container_default_postup
lxc_container_default_predown lxc_container_default_preup lxc_container_destroy lxc_container_directory
lxc_container_domain lxc_container_download_template_extra_options lxc_container_download_template_options
lxc_container_enable_resolved lxc_container_extra_commands lxc_container_fixed_mac lxc_container_fs_size
lxc_container_fs_type lxc_container_info lxc_container_interface lxc_container_journal_link lxc_container_journal_path
lxc_container_log_path lxc_container_machinectl_template_options lxc_container_map lxc_container_mount_auto
lxc_container_net_link lxc_container_net_name lxc_container_net_type lxc_container_network
lxc_container_network_ovs_port_indexed lxc_container_network_veth_pair lxc_container_network_veth_pair_indexed
lxc_container_network_veth_pair_prefix lxc_container_networks lxc_container_networks_combined
lxc_container_overlayfs_config_list lxc_container_recreate lxc_container_release lxc_container_rootfs_directory
lxc_container_shutdown_delay lxc_container_ssh_delay lxc_container_ssh_key lxc_container_template
lxc_container_template_apt_components lxc_container_template_main_apt_repo lxc_container_template_options
lxc_container_template_security_apt_repo lxc_container_user_name lxc_container_user_password lxc_container_variant
lxc_container_veth_wiring lxc_container_vg_name lxc_container_wait_params lxc_container_zfs_root_name
lxc_containers_create lxc_host_btrfs_qgroup_compression_limit lxc_host_btrfs_qgroup_space_limit
lxc_host_btrfs_quota_disabled lxc_host_machine_qgroup_compression_limit lxc_host_machine_qgroup_space_limit
lxc_host_machine_quota_disabled lxc_host_machine_volume_size lxc_hosts_container_build_command
lxc_hosts_container_image_download_legacy lxc_hosts_container_image_url lxc_hosts_distro_packages
lxc_hosts_epel_packages lxc_hosts_extra_distro_packages lxc_hosts_opensuse_mirror_obs_url
lxc_hosts_opensuse_mirror_url lxc_hosts_package_state lxc_hosts_pip_package_state lxc_hosts_remove_distro_packages
lxc_hosts_validate_certs
"""


def found(reader, variables):
    return list(mistakes(reader, variables, lambda value: value))


@pytest.mark.parametrize(
    ("reader", "name", "likely"),
    [
        ("lxc_container", "lxc_container_default", "lxc_container_defaults"),
        ("provision", "lxc_containers_list", "lxc_container_list"),
        ("backup", "lxc_container_lsit", "lxc_container_list"),
        ("lxc_host", "lxc_host_domian", "lxc_host_domain"),
        ("lxc_host", "LXC_HOST_DOMAIN", "lxc_host_domain"),
        ("backup", "berth_backup_keep_dayly", "berth_backup_keep_daily"),
        ("backup", "berth_backup_keepdaily", "berth_backup_keep_daily"),
        ("backup", "berth_backup_daily_keep", "berth_backup_keep_daily"),
        ("backup", "berth_backup_keep_yearly", "berth_backup_keep_daily"),
        ("backup", "berth_backup_verfy", "berth_backup_verify"),
        ("backup", "breth_backup_dest", "berth_backup_dest"),
        ("cleanup", "berth_cleanup_excludes", "berth_cleanup_exclude"),
        ("audit", "berth_cleanup_exlcudes", "berth_cleanup_exclude"),
        ("cleanup", "berth_host", "berth_hosts"),
        ("move", "berth_move_containers", "berth_move_container"),
        ("switch_cgroup_mode", "cgroup_driver_drian", "cgroup_driver_drain"),
    ],
)
def test_a_misspelt_name_gets_the_likely_name(reader, name, likely):
    (message,) = found(reader, {name: "s3cret"})
    assert message.startswith(f"unknown variable {name}. Did you mean {likely}?")
    assert "s3cret" not in message


@pytest.mark.parametrize(
    "variables",
    [
        dict.fromkeys(OPENSTACK.split(), 1),
        dict.fromkeys(["lxc_host_ip", "lxc_container_name", "lxc_container_list_a", "berth_backup_owner"], 1),
        {"lxc_container_host": "h1", "berth_backup": {}, "berth_backup_verify_timeout": 1},
        {"lxc_host_installed": {"changed": False}},
        {"lxc_container_lists": [], "lxc_container_list": "{{ lxc_container_lists | flatten }}"},
    ],
)
def test_other_names_are_no_error(variables):
    assert found("provision", variables) + found("backup", variables) == []


@pytest.mark.parametrize(
    ("value", "refused"),
    [*((each, False) for each in (True, "Yes", "off", 0, None)), *((each, True) for each in ("ture", "y", "", 2, []))],
)
def test_a_boolean_is_true_or_false(value, refused):
    assert bool(found("cleanup", {"berth_cleanup_containers": value})) == refused
    assert bool(found("lxc_host", {"lxc_host_install": value})) == refused


@pytest.mark.parametrize("path", sorted(ROOT.glob("playbooks/*.yml")), ids=lambda path: path.stem)
def test_the_list_has_what_a_playbook_reads(path):
    text, ours = path.read_text(), variables_of(path.stem)
    assert f"of: {path.stem}\n" in text
    assert [name for name in re.findall(r"\bberth_\w*[a-z]\b", text) if not is_known(name)] == []
    assert [name for name in re.findall(r"\b(berth_\w+) \| default\(\w+\) \| bool", text) if not ours[name]] == []
    assert [name for name in ours if name.startswith(f"berth_{path.stem}_") and name not in text] == []
