import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.berth.containers.plugins.filter.rollout_settings import rollout_settings
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from rollout_samples import settings


@pytest.mark.parametrize(
    ("variables", "name", "value"),
    [
        ({}, "batch_size", 1),
        ({"serial": "3"}, "batch_size", 3),
        ({"serial": "25%"}, "batch_size", 2),
        ({"serial": "1%"}, "batch_size", 1),
        ({}, "drain_seconds", 600),
        ({"drain_timeout": "0.5h"}, "drain_seconds", 1800),
        ({"drain_timeout": 0.2}, "drain_seconds", 1),
        ({"ready_timeout": "0.5h"}, "ready_seconds", 1800),
        ({"ready_timeout": 90}, "ready_seconds", 90),
        ({"update_kubeadm_config": False}, "update_kubeadm_config", "false"),
        ({"update_kubeadm_config": "True"}, "update_kubeadm_config", "true"),
        ({}, "live", True),
        ({"root": "//"}, "live", True),
        ({"root": "/mnt/image"}, "live", False),
        ({"offline": "yes"}, "live", False),
        ({"allow_disruption": "false"}, "allow_disruption", False),
        ({"drain": "no"}, "drain", False),
        ({}, "switches_kubelet", True),
        ({"components": ["docker"]}, "switches_kubelet", False),
        ({"components": "containerd,kubelet"}, "switches_kubelet", True),
    ],
)
def test_a_variable_is_read(variables, name, value):
    assert settings(**variables)[name] == value


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("serial", value) for value in (0, "0%", -1, 1.5, "two", True)),
        *((name, value) for name in ("drain_timeout", "ready_timeout") for value in ("1..5m", 0, "0m", "soon", "")),
        ("update_kubeadm_config", "maybe"),
    ],
)
def test_a_bad_value_is_refused_by_its_name(name, value):
    with pytest.raises(BerthError, match=f"^cgroup_driver_{name}: "):
        settings(**{name: value})


def test_the_filter_gives_ansible_its_own_error():
    with pytest.raises(AnsibleFilterError, match="cgroup_driver_update_kubeadm_config"):
        rollout_settings({"update_kubeadm_config": "maybe"}, 1)
