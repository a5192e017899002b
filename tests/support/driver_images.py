"""Machine images as trees of files, for the tests of the cgroup driver."""

from ansible_collections.berth.containers.plugins.module_utils._driver.diagnosis import report
from ansible_collections.berth.containers.plugins.module_utils._driver.model import STATE, Request
from ansible_collections.berth.containers.plugins.module_utils._driver.run import switch
from ansible_collections.berth.containers.plugins.module_utils._host import files
from ansible_collections.berth.containers.plugins.module_utils._runtimes.observation import observe

DAEMON, TOML, YAML = "/etc/docker/daemon.json", "/etc/containerd/config.toml", "/var/lib/kubelet/config.yaml"
VENDOR, LOCAL = "/usr/lib/systemd/system", "/etc/systemd/system"
OLD, NEW = 'plugins."io.containerd.grpc.v1.cri"', 'plugins."io.containerd.cri.v1.runtime"'
KUBELET = "kind: KubeletConfiguration\n"
KUBEADM = {
    f"{VENDOR}/kubelet.service": "[Service]\nExecStart=/usr/bin/kubelet\n",
    f"{VENDOR}/kubelet.service.d/10-kubeadm.conf": (
        f'[Service]\nEnvironment="A=--config {YAML}" "B=--v=2"\nEnvironmentFile=-/etc/default/kubelet\n'
        "ExecStart=\nExecStart=/usr/bin/kubelet $A \\\n# why\n  $B $EXTRA\n"
    ),
}


def handler(plugin, name="runc", value="false", kind="io.containerd.runc.v2"):
    table = f"{plugin}.containerd.runtimes.{name}"
    return f'[{table}]\nruntime_type = "{kind}"\n' + (f"[{table}.options]\nSystemdCgroup = {value}\n" if value else "")


class Image:
    def __init__(self, root):
        self.root = root

    def add(self, texts):
        for path, text in texts.items():
            (self.root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path[1:]).write_bytes(files.encode(text))
        return self

    def texts(self):
        found = {f"/{path.relative_to(self.root)}": path for path in self.root.rglob("*") if not path.is_symlink()}
        return {
            name: files.read_text(str(path))
            for name, path in found.items()
            if path.is_file() and not name.startswith(STATE)
        }

    def info(self):
        return report(observe(str(self.root)))

    def run(self, driver="systemd", check=False, **options):
        return switch(Request(driver, root=str(self.root), **options), check_mode=check)

    def changes(self, driver="systemd", **options):
        """The files that a switch changes. Check mode must predict them, and a second run change nothing."""
        before = self.texts()
        predicted = self.run(driver, check=True, **options)
        assert self.texts() == before
        result = self.run(driver, **options)
        changed = {path: text for path, text in self.texts().items() if before.get(path) != text}
        assert sorted(predicted["files"]) == sorted(result["files"]) == sorted(changed)
        assert not self.run(driver, **options)["changed"]
        return changed
