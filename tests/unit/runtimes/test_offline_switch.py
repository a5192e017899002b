"""The whole switch on a tree of files, with nothing running."""

import json
import os

import pytest
from ansible_collections.berth.containers.plugins.module_utils._driver.model import STATE
from ansible_collections.berth.containers.plugins.module_utils._driver.run import switch
from ansible_collections.berth.containers.plugins.module_utils._driver.stages import Switch
from ansible_collections.berth.containers.plugins.module_utils._host import files
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._runtimes.observation import observe
from support.driver_images import DAEMON, KUBEADM, KUBELET, LOCAL, NEW, OLD, TOML, VENDOR, YAML, handler


# Each holds @ where the driver stands, and is switched from either to the other.
@pytest.mark.parametrize(
    "texts",
    [
        {DAEMON: '{"exec-opts": ["native.umask=normal", "native.cgroupdriver=@"]}'},
        {"/var/snap/docker/current/config/daemon.json": '\ufeff{"exec-opts":["native.cgroupdriver=@"]}\r\n'},
        {
            f"{LOCAL}/docker.service": "[Service]\nExecStart=/usr/bin/dockerd --config-file /srv/d.json\n",
            "/srv/d.json": '{"exec-opts": ["native.cgroupdriver=@"]}',
            DAEMON: "not read",
        },
        {f"{LOCAL}/docker.service": "[Service]\nExecStart=-/usr/bin/dockerd --exec-opt 'native.cgroupdriver=@'"},
        {**KUBEADM, YAML: f"{KUBELET}cgroupDriver: '@' # why\n"},
        {**KUBEADM, YAML: '{"cgroupDriver": "@"}'},
        {**KUBEADM, YAML: f"{KUBELET}cgroupDriver: @\n", "/etc/default/kubelet": "EXTRA=--cgroup_driver @ \r\n"},
        {**KUBEADM, YAML: KUBELET, "/etc/default/kubelet": "# EXTRA=--cgroup-driver=x\nB='--cgroup-driver=\"@\"'"},
        {
            **KUBEADM,
            YAML: KUBELET,
            f"{LOCAL}/kubelet.service.d/20-lost.conf": "[Service]\nEnvironment=EXTRA=--cgroup-driver=ignored\n",
            "/etc/default/kubelet": "EXTRA=--cgroup-driver=@\nexport EXTRA=--cgroup-driver=ignored\n",
        },
        {f"{LOCAL}/kubelet.service": "[Service]\nEnvironment=D=@\nExecStart=/bin/kubelet --cgroup-driver=${D}\n"},
        {
            f"{LOCAL}/kubelet.service": "[Service]\nExecStart=/bin/kubelet --config=/k.yaml --config-dir=/k.d\n",
            "/k.yaml": f"{KUBELET}cgroupDriver: cgroupfs\n",
            "/k.d/10.conf": f"{KUBELET}cgroupDriver: systemd\n",
            "/k.d/20/a.conf": f"{KUBELET}cgroupDriver: @\n",
            "/k.d/30.conf.bak": f"{KUBELET}cgroupDriver: systemd\n",
        },
        {
            f"{LOCAL}/docker.service": "[Service]\nEnvironmentFile=/e\nExecStart=/bin/dockerd $D\n",
            f"{LOCAL}/kubelet.service": "[Service]\nEnvironmentFile=/e\nExecStart=/bin/kubelet $K\n",
            "/e": "D=--exec-opt=native.cgroupdriver=@\nK=--cgroup-driver=@\n",
        },
    ],
)
@pytest.mark.parametrize(("old", "new"), [("systemd", "cgroupfs"), ("cgroupfs", "systemd")])
def test_only_the_deciding_word_changes(image, texts, old, new):
    image.add({path: text.replace("@", old) for path, text in texts.items()})
    assert {entry["configured"] for entry in image.info()["components"].values()} == {old}
    assert image.changes(new) == {path: text.replace("@", new) for path, text in texts.items() if "@" in text}


@pytest.mark.parametrize(
    "texts",
    [
        {TOML: handler("plugins.cri", value="@")},
        {TOML: "version = 2\n" + handler(OLD, value="@") + handler(OLD, "crun", "@")},
        {TOML: "version = 3\n" + handler(NEW, value="@") + handler(OLD, value="true")},
        {TOML: ("version = 2\n" + handler(OLD, value="@")).replace("\n", "\r")},
        {TOML: "version = 4\n" + handler(NEW, value="@")},
        {TOML: f"version = 3\n[{NEW}.containerd]\ndefault_runtime_name = 'gpu'\n" + handler(NEW, "gpu", "@")},
        {
            TOML: "[plugins.cri]\nsystemd_cgroup = @\n"
            "[plugins.cri.containerd.default_runtime]\nruntime_type = 'io.containerd.runtime.v1.linux'\n"
        },
        {
            TOML: "version = 3\nimports = ['conf.d/*.toml', 'config.toml']\n" + handler(NEW, value="true"),
            "/etc/containerd/conf.d/a.toml": "version = 3\n" + handler(NEW, value="@"),
            "/etc/containerd/conf.d/b.toml": f"version = 3\n[{NEW}]\nenable_cdi = true\n",
        },
        {
            TOML: "version = 2\n" + handler(OLD, value="@"),
            "/etc/eks/containerd/containerd-config.toml": "version = 2\n" + handler(OLD, value="@"),
        },
    ],
)
@pytest.mark.parametrize(("old", "new", "driver"), [("true", "false", "cgroupfs"), ("false", "true", "systemd")])
def test_only_containerds_deciding_values_change(image, texts, old, new, driver):
    image.add({path: text.replace("@", old) for path, text in texts.items()})
    assert image.changes(driver) == {path: text.replace("@", new) for path, text in texts.items() if "@" in text}


def test_containerd_1_is_edited_in_the_last_file_that_names_the_plugin(image):
    mirrors = f"version = 2\n[{OLD}.registry]\nconfig_path = '/certs'\n"
    image.add({TOML: "version = 2\nimports = ['/m.toml']\n" + handler(OLD, value="true"), "/m.toml": mirrors})
    assert "ignores the handlers" in image.info()["problems"][0]
    assert image.changes() == {"/m.toml": mirrors + "\n" + handler(OLD, value="true").replace('"\n[', '"\n\n[')}


def test_the_table_fits_the_program_where_the_file_names_no_version(image):
    image.add({TOML: "oom_score = 0\n", "/usr/bin/containerd": "\0github.com/containerd/containerd/v2/cmd\0"})
    assert f"[{NEW}.containerd.runtimes.runc.options]" in image.changes()[TOML]


def test_a_default_that_is_right_is_not_written_down(image):
    image.add({"/usr/bin/containerd": "", **KUBEADM, YAML: KUBELET})
    assert image.changes("cgroupfs") == {}
    assert not (image.root / "var/lib/berth").exists()
    assert image.changes()[TOML].startswith("version = 2\n")


def test_dockers_default_is_not_trusted_in_an_image(image):
    image.add({"/usr/bin/dockerd": ""})
    assert json.loads(image.changes("cgroupfs")[DAEMON]) == {"exec-opts": ["native.cgroupdriver=cgroupfs"]}


def test_utf_16_stays_utf_16(image):
    def stored(text):
        return files.decode(f"\ufeff{text}".encode("utf-16-le"))

    assert image.add({YAML: stored("# é\r\ncgroupDriver: cgroupfs")}).changes() == {
        YAML: stored("# é\r\ncgroupDriver: systemd")
    }


def test_a_vendors_drop_in_is_overridden_by_the_next_in_order(image):
    vendor = f"{VENDOR}/kubelet.service.d/10-kubeadm.conf"
    image.add({**KUBEADM, vendor: KUBEADM[vendor].replace("--v=2", "--cgroup-driver=cgroupfs"), YAML: KUBELET})
    ours = f"{LOCAL}/kubelet.service.d/10-kubeadm_berth-cgroup-driver.conf"
    text = (
        f"# berth.containers cgroup driver, format 1\n# Overrides {vendor}\n"
        f'[Service]\nEnvironment="A=--config {YAML}" "B=--cgroup-driver=systemd"\n'
    )
    assert image.changes() == {ours: text}
    image.add({ours: text.replace("format 1", "format 2")})
    with pytest.raises(BerthError, match="written by a newer"):
        image.run("cgroupfs")


def test_any_exec_opt_flag_keeps_the_driver_out_of_daemon_json(image):
    unit = "[Service]\nExecStart=/usr/bin/dockerd --exec-opt a=b"
    image.add({f"{LOCAL}/docker.service": f"{unit}\n", DAEMON: "{}"})
    assert image.changes() == {f"{LOCAL}/docker.service": f"{unit} --exec-opt=native.cgroupdriver=systemd\n"}


def test_quotes_that_reach_kubelet_are_an_invalid_value(image):
    unit = "[Service]\nEnvironmentFile=/e\nExecStart=/bin/kubelet ${A}\n"
    image.add({f"{LOCAL}/kubelet.service": unit, "/e": "A=--cgroup-driver='systemd'\n"})
    assert not image.info()["consistent"]
    assert image.changes() == {"/e": "A=--cgroup-driver=systemd\n"}


def test_links_resolve_inside_the_root(image, tmp_path):
    outside = tmp_path / "outside.json"
    outside.write_text("{}")
    image.add({str(outside): "{}", "/etc/docker/.keep": ""})
    os.symlink(f"/../..{outside}", image.root / DAEMON[1:])
    assert list(image.changes()) == [str(outside)]
    assert outside.read_text() == "{}"


def test_handlers_are_excluded_or_warned_of(image):
    text = (
        "version = 2\n" + handler(OLD) + handler(OLD, "nvidia") + handler(OLD, "gvisor", "", "io.containerd.runsc.v1")
    )
    image.add({TOML: text, YAML: f"{KUBELET}kubeReservedCgroup: /runtime\n"})
    warnings = "\n".join(image.run(check=True)["warnings"])
    assert all(word in warnings for word in ("handler gvisor", "lose their GPUs", "kubeReservedCgroup /runtime"))
    assert image.changes(exclude_handlers=["nvidia"])[TOML] == text.replace("false", "true", 1)
    again = image.run(exclude_handlers=["nvidia"])
    assert "handler nvidia stays on cgroupfs" in again["warnings"][0]
    assert (again["consistent"], again["findings"]) == (False, image.info()["findings"])


@pytest.mark.parametrize(
    ("path", "word"), [("/etc/eks/bootstrap.sh", "--kubelet-extra-args"), ("/usr/bin/nodeadm", "NodeConfig")]
)
def test_a_boot_script_that_forces_systemd_is_warned_of(image, path, word):
    image.add({path: "", TOML: "", YAML: f"{KUBELET}cgroupDriver: systemd\n"})
    assert image.run(check=True)["warnings"] == []
    assert word in image.run("cgroupfs")["warnings"][0]


@pytest.mark.parametrize(
    ("texts", "name", "reason"),
    [
        ({TOML: 'disabled_plugins = ["cri"]'}, "containerd", "CRI is disabled"),
        (KUBEADM, "kubelet", f"{YAML} is missing"),
    ],
)
def test_what_has_no_driver_says_why(image, texts, name, reason):
    assert image.add(texts).changes() == {}
    assert reason in image.run()["components"][name]["not_applicable"]


CRIO = {
    YAML: f"{KUBELET}containerRuntimeEndpoint: unix:///var/run/crio/crio.sock\ncgroupDriver: systemd\n",
    "/etc/crio/crio.conf.d/10.conf": "[crio.runtime]\ncgroup_manager = 'systemd'\n",
    "/etc/crio/crio.conf.d/10.conf.bak": "[crio.runtime]\ncgroup_manager = 'cgroupfs'\n",
}


def test_kubelet_is_brought_to_match_crio(image):
    info = image.add(CRIO).info()
    assert (info["components"]["crio"]["source"], info["consistent"]) == ("/etc/crio/crio.conf.d/10.conf.bak", False)
    assert list(image.changes("cgroupfs")) == [YAML]
    unit = "[Service]\nEnvironment=CONTAINER_CGROUP_MANAGER=systemd\nExecStart=/bin/crio\n"
    assert image.add({f"{LOCAL}/crio.service": unit}).info()["components"]["crio"]["configured"] == "systemd"


def test_cri_dockerd_ties_kubelet_to_docker(image):
    image.add({YAML: f"{KUBELET}containerRuntimeEndpoint: unix:///run/cri-dockerd.sock\n", DAEMON: "{}", TOML: ""})
    assert sorted(image.changes(components=["docker", "kubelet"])) == [DAEMON, YAML]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ({DAEMON: "{}", TOML: "version = 2\n[broken\n"}, {}, f"{TOML}, line 2: not valid TOML"),
        ({DAEMON: '{\n"a": 1,\n,}'}, {}, f"{DAEMON}, line 3: not valid JSON"),
        ({YAML: "a:\n\tb: 1\n", TOML: ""}, {"components": ["containerd"]}, f"{YAML}, line 2"),
        ({**KUBEADM, YAML: "a: b: c", DAEMON: "{}"}, {"components": ["docker"]}, f"{YAML}, line 1"),
        ({DAEMON: " " * (4 * 1024 * 1024 + 1)}, {}, "larger than 4 MB"),
        ({DAEMON: '{"a":' * 65 + "1" + "}" * 65}, {}, "nested more than 64 deep"),
        ({DAEMON: '{"exec-opts": "native.cgroupdriver=systemd"}'}, {}, "must be a list"),
        ({DAEMON: '{"cgroup-parent": "/jobs"}'}, {}, "cgroup-parent '/jobs' is not a slice"),
        (
            {DAEMON: '{"exec-opts": []}', f"{LOCAL}/docker.service": "[Service]\nExecStart=dockerd --exec-opt a=b"},
            {},
            "cannot start with both",
        ),
        ({"/var/lib/rancher/k3s/agent/etc/containerd/config.toml": ""}, {}, "k3s rewrites"),
        ({"/var/lib/rancher/rke2/agent/etc/containerd/config.toml": ""}, {}, "RKE2 rewrites"),
        ({"/var/snap/microk8s/current/args/containerd.toml": ""}, {}, "MicroK8s rewrites"),
        ({DAEMON: "{}", "/sbin/init": "openrc"}, {}, "needs systemd, and this image boots another init"),
        ({TOML: "version = 5\n"}, {}, "knows 1 to 4"),
        ({TOML: "imports = ['gone.toml']\n"}, {}, "imports /etc/containerd/gone.toml, which does not exist"),
        ({TOML: "", YAML: KUBELET}, {"components": ["kubelet"]}, "kubelet on systemd and containerd on cgroupfs"),
        ({TOML: "", YAML: KUBELET}, {"components": ["containerd"]}, "name both"),
        ({TOML: "", YAML: KUBELET}, {"exclude_handlers": ["runc"]}, "out of exclude_handlers"),
        ({TOML: 'disabled_plugins = ["cri"]', YAML: KUBELET}, {}, "kubelet uses containerd, but CRI is disabled"),
        ({TOML: "", YAML: KUBELET}, {"components": []}, "components is empty"),
        (CRIO, {}, "CRI-O is never edited"),
        ({YAML: f"{KUBELET}containerRuntimeEndpoint: unix:///run/other.sock\n"}, {}, "driver is unknown"),
    ],
)
def test_refusals_name_the_cause_and_change_nothing(image, texts, options, message):
    with pytest.raises(BerthError, match=message):
        image.add(texts).run(**options)
    assert image.texts() == texts
    assert not (image.root / "var/lib/berth").exists()


def test_no_result_holds_a_neighbouring_secret(image):
    image.add({DAEMON: '{"proxies":{"http-proxy":"u:hunter2@p"},"exec-opts":["native.cgroupdriver=cgroupfs"]}'})
    result = image.run()
    assert "hunter2" not in repr(result)
    assert result["diff"][0]["after"] == "exec-opts native.cgroupdriver: systemd\n"
    assert os.stat(f"{result['backup']}/files{DAEMON}").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("arguments", ["${A}", "--cgroup-driver $UNSET --token=hunter2"])
def test_a_value_that_runs_into_other_arguments_is_neither_replaced_nor_shown(image, arguments):
    unit = f"[Service]\nEnvironmentFile=/e\nExecStart=/bin/kubelet {arguments}\n"
    texts = {f"{LOCAL}/kubelet.service": unit, "/e": "A=--cgroup-driver=cgroupfs --token=hunter2\n"}
    with pytest.raises(BerthError, match="includes other arguments") as refusal:
        image.add(texts).run()
    assert image.texts() == texts
    assert "hunter2" not in repr((refusal.value, refusal.value.details, image.info()))


def test_a_switch_is_reported_though_the_last_look_fails(image, monkeypatch):
    def look(*arguments, **options):
        if "systemd" in image.texts()[DAEMON]:
            raise BerthError("systemctl timed out")
        return observe(*arguments, **options)

    monkeypatch.setattr(f"{switch.__module__}.observe", look)
    result = image.add({DAEMON: "{}"}).run()
    assert (result["failed"], result["changed"], result["files"]) == (True, True, [DAEMON])
    assert "succeeded. Then the host could not be read: systemctl timed out" in result["msg"]


def interrupt(monkeypatch, path, error):
    real = files.write_atomically

    def write(target, text, **options):
        if target.endswith(f"root{path}"):
            monkeypatch.undo()
            raise error
        real(target, text, **options)

    monkeypatch.setattr(files, "write_atomically", write)


def test_a_failed_write_restores_the_other_files(image, monkeypatch):
    before = image.add({"/usr/bin/containerd": "", DAEMON: "{ }", YAML: KUBELET}).texts()
    interrupt(monkeypatch, YAML, OSError(28, "No space left on device", YAML))
    result = image.run()
    assert (result["failed"], result["rolled_back"], result["changed"]) == (True, True, False)
    assert image.texts() == before
    assert not (image.root / "etc/containerd").exists()


def test_an_undo_keeps_what_the_owner_has_edited_since(image, monkeypatch):
    image.add({TOML: "", YAML: KUBELET})
    interrupt(monkeypatch, YAML, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        image.run()
    result = image.add({TOML: "# mine\n"}).run("cgroupfs")
    assert (result["recovered"], image.texts()[TOML]) == ("undone", "# mine\n")
    assert "was not restored" in result["warnings"][0]


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "written by a newer"), ("{", "is damaged")])
def test_a_journal_that_cannot_be_read_stops_the_run(image, text, message):
    with pytest.raises(BerthError, match=message):
        image.add({f"{STATE}/journal.json": text, DAEMON: "{}"}).run()


def test_ten_backups_are_kept(image):
    image.add({DAEMON: "{}"})
    backups = [image.run(driver)["backup"] for driver in ["systemd", "cgroupfs"] * 6]
    assert [os.path.exists(backup) for backup in backups] == [False] * 2 + [True] * 10


def save_during(monkeypatch, step, image, texts):
    real = getattr(Switch, step)

    def overtaken(change):
        image.add(texts)
        real(change)

    monkeypatch.setattr(Switch, step, overtaken)


def test_a_file_that_is_saved_after_the_plan_refuses_the_switch(image, monkeypatch):
    save_during(monkeypatch, "prepare", image.add({TOML: "", DAEMON: "{}"}), {DAEMON: '{"debug": true}'})
    with pytest.raises(BerthError, match=f"{DAEMON} was changed by something else.*Nothing was changed"):
        image.run()
    assert image.texts() == {TOML: "", DAEMON: '{"debug": true}'}


@pytest.mark.parametrize("before", [{DAEMON: "{}"}, {"/usr/bin/dockerd": ""}])
def test_a_file_that_is_saved_just_before_the_write_rolls_the_switch_back(image, monkeypatch, before):
    save_during(monkeypatch, "apply", image.add({TOML: "", **before}), {DAEMON: '{"debug": true}'})
    result = image.run()
    assert (result["failed"], result["rolled_back"], f"{DAEMON} was changed" in result["msg"]) == (True, True, True)
    assert image.texts() == {TOML: "", **before, DAEMON: '{"debug": true}'}
    monkeypatch.undo()
    assert json.loads(image.changes()[DAEMON])["debug"]


def test_a_file_that_is_saved_between_two_attempts_survives_the_seconds_rollback(image, monkeypatch):
    image.add({DAEMON: "{}", YAML: KUBELET})
    interrupt(monkeypatch, DAEMON, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        image.run()
    saved = image.add({DAEMON: '{"debug": true}'}).texts()
    interrupt(monkeypatch, YAML, OSError(28, "No space left on device", YAML))
    assert image.run()["rolled_back"]
    assert image.texts() == saved


@pytest.mark.parametrize("check", [False, True])
def test_what_is_seen_while_another_run_begins_is_not_believed(image, monkeypatch, check):
    def look(*_arguments, **_options):
        monkeypatch.undo()
        interrupt(monkeypatch, DAEMON, KeyboardInterrupt())
        with pytest.raises(KeyboardInterrupt):
            image.run()
        raise BerthError("docker is being stopped")

    monkeypatch.setattr(f"{switch.__module__}.observe", look)
    assert image.add({DAEMON: "{}"}).run(check=check)["recovered"] == "finished"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_an_override_is_as_private_as_the_vendors_file(image, mode):
    unit = f"{VENDOR}/docker.service"
    image.add({unit: "[Service]\nExecStart=/usr/bin/dockerd --http-proxy=u:hunter2@p --exec-opt a=b\n"})
    (image.root / unit[1:]).chmod(mode)
    (override,) = image.changes()
    assert (image.root / override[1:]).stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(
    "arguments",
    ["--root-dir=/var/lib/kubelet", "--root-dir /var/lib/kubelet", "--name kubelet", "--env /etc/default/kubelet"],
)
def test_a_wrappers_argument_is_not_taken_for_kubelet(image, arguments):
    unit = f"[Service]\nExecStart=/opt/wrapper {arguments}\n"
    image.add({f"{LOCAL}/kubelet.service": unit, "/etc/default/kubelet": "", YAML: f"{KUBELET}cgroupDriver: cgroupfs"})
    assert image.changes() == {YAML: f"{KUBELET}cgroupDriver: systemd"}


@pytest.mark.parametrize(
    "start",
    [
        "/bin/nice -n 5 /opt/kubelet",
        "/bin/nice -n5 kubelet",
        "/bin/env -i kubelet",
        "/bin/env A=/kubelet kubelet",
        "@/opt/kubelet node",
        "/opt/kubelet --tls-private-key-file=%d/key --node-labels=id=%m",
    ],
)
def test_kubelet_is_found_behind_a_launcher(image, start):
    unit = f"[Service]\nExecStart={start} --cgroup-driver=cgroupfs\n"
    image.add({f"{LOCAL}/kubelet.service": unit, "/opt/kubelet": ""})
    (image.root / "opt/kubelet").chmod(0o755)
    assert image.changes() == {f"{LOCAL}/kubelet.service": unit.replace("cgroupfs", "systemd")}


@pytest.mark.parametrize(
    ("start", "said"),
    [
        ("/opt/wrapper -v kubelet", "cannot determine whether kubelet"),
        ("/bin/nice /opt/absent/kubelet", "cannot determine whether /opt/absent/kubelet"),
        ("/bin/kubelet --config=/etc/%m.yaml", "--config in kubelet.service has a % specifier"),
    ],
)
def test_a_command_that_leaves_doubt_is_refused(image, start, said):
    unit = f"[Service]\nExecStart={start} --cgroup-driver=cgroupfs\n"
    image.add({f"{LOCAL}/kubelet.service": unit, YAML: f"{KUBELET}cgroupDriver: cgroupfs"})
    assert said in image.info()["components"]["kubelet"]["refused"]
    with pytest.raises(BerthError, match=said):
        image.changes()


def test_a_specifier_is_resolved(image):
    unit = "[Service]\nExecStart=/bin/kubelet --hostname-override=%H --config=%S/%N/config.yaml\n"
    kubelet = image.add({f"{LOCAL}/kubelet.service": unit, YAML: "cgroupDriver: systemd"}).info()["components"][
        "kubelet"
    ]
    assert (kubelet["node_name"], kubelet["source"]) == (os.uname().nodename.lower(), YAML)
