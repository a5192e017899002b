import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.berth.containers.plugins.filter._rollout import FilterModule
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from support.rollout_samples import settings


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
        *(("components", value) for value in ("", [], "docker kubelet", ["crio"])),
        ("before_tasks", "missing.yml"),
    ],
)
def test_a_bad_value_is_refused_by_its_name(name, value):
    with pytest.raises(BerthError, match=f"^cgroup_driver_{name}(:| is) "):
        settings(**{name: value})


def test_the_filter_gives_ansible_its_own_error():
    with pytest.raises(AnsibleFilterError, match="cgroup_driver_update_kubeadm_config"):
        FilterModule().filters()["_rollout"]({"cgroup_driver_update_kubeadm_config": "maybe"}, "settings", 1, "/")


@pytest.mark.parametrize(
    "form",
    [["docker", "kubelet"], "docker, kubelet", "docker\nkubelet\n", '["docker", "kubelet"]', "[docker, kubelet]"],
)
@pytest.mark.parametrize("name", ["components", "exclude_handlers"])
def test_a_list_is_read_however_it_is_delivered(name, form):
    assert settings(**{name: form})["driver_options"][name] == ["docker", "kubelet"]


def test_what_is_not_set_is_not_passed():
    assert "components" not in settings()["driver_options"]
    assert settings(kubeconfig="", kube_context="prod")["kubectl_options"] == {"context": "prod"}


def test_a_hook_is_found_in_the_current_folder_and_then_beside_the_playbook(tmp_path, monkeypatch):
    for path in ("here/both.yml", "play/both.yml", "play/one.yml"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text("\ufeff- debug: {msg: !unsafe '{{'}\r\n", encoding="utf-8")
    monkeypatch.chdir(tmp_path / "here")
    found = settings(playbook_dir=str(tmp_path / "play"), before_tasks="both.yml", after_tasks="one.yml")
    assert (found["before_tasks"], found["after_tasks"]) == (f"{tmp_path}/here/both.yml", f"{tmp_path}/play/one.yml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *((text, "is not a list of tasks") for text in ("", "tasks: []", "- reboot", "- hosts: all\n  tasks: []")),
        ("- a\n- b: c: d", "line 2"),
        ("- name: caf\xe9", "is not text in UTF-8"),
    ],
)
def test_a_hook_that_cannot_run_is_refused_beforehand(tmp_path, text, words):
    (tmp_path / "hook.yml").write_text(text, encoding="latin-1")
    with pytest.raises(BerthError, match=f"^cgroup_driver_after_tasks: .*{words}"):
        settings(after_tasks=str(tmp_path / "hook.yml"))


def test_what_a_bake_demands_reaches_the_module():
    options = settings(require="containerd, kubelet", enable_cri="yes")["driver_options"]
    assert (options["require"], options["enable_cri"]) == (["containerd", "kubelet"], True)
