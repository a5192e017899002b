"""The boot loaders whose kernel arguments can be edited."""

from __future__ import annotations

import re
from typing import Callable, ClassVar, Iterable

from .._changes.tree import Edit, Tree
from .._host import commands, paths, stored
from .._host.errors import BerthError, option_name
from .._host.files import read_text, write_atomically
from . import variables
from .arguments import Choice
from .defaults import GRUB_DEFAULTS, KERNEL_CMDLINE, edited_grub_defaults, edited_kernel_cmdline

GRUB_CONFIG = "/boot/grub/grub.cfg"
DROP_IN = "/etc/default/grub.d/zz-berth-cgroup-mode.cfg"
_HEADER = "# Written by berth.containers, format "
_FORMAT = 1
# Cloud images set both variables in their own drop-ins, and the second comes later on the kernel command line.
_DROP_IN_TEXT = """\
{header}{format}. To undo it, delete this file and run update-grub.
berth_other_arguments() {{
    printf ' %s\\n' "$1" | sed -E -e :again -e 's/{pattern}/ /' -e 't again' -e 's/^ +| +$//g'
}}
GRUB_CMDLINE_LINUX="$(berth_other_arguments "$GRUB_CMDLINE_LINUX") {words}"
GRUB_CMDLINE_LINUX_DEFAULT="$(berth_other_arguments "$GRUB_CMDLINE_LINUX_DEFAULT")"
"""
_OWN_ENTRIES = re.compile(r"^### BEGIN \S+/10_linux\w* ###$.*?^### END ", re.MULTILINE | re.DOTALL)
# GRUB's command ends at a comment, or at a semicolon that is not quoted, as in ds=nocloud;s=URL.
_ARGUMENTS = r"""(?:"[^"\n]*"|'[^'\n]*'|\\.|[^\s;"'\\]|[ \t]+(?=[^\s;#]))*"""
_LINUX = re.compile(rf"^([ \t]*linux(?:efi|16)?[ \t]+\S+[ \t]+)({_ARGUMENTS})", re.MULTILINE)
_OPTIONS = re.compile(r"^(options[ \t]+)([^\r\n]*)", re.MULTILINE)
_SETTING = "kernel arguments"
_GRUBBY = ("/usr/sbin/grubby", "/sbin/grubby", "/usr/bin/grubby")
_SPARE_DEFAULTS = "--no-etc-grub-update"
_TIMEOUT = 600  # os-prober mounts every partition
# A file that identifies another boot loader -> where that loader's kernel arguments are set.
_OTHERS = {
    "/etc/kernel/proxmox-boot-uuids": f"{KERNEL_CMDLINE} or {GRUB_DEFAULTS}, then run proxmox-boot-tool refresh",
    "/boot/firmware/cmdline.txt": "the one line of /boot/firmware/cmdline.txt",
    "/boot/cmdline.txt": "the one line of /boot/cmdline.txt",
    "/boot/extlinux/extlinux.conf": "the append lines of /boot/extlinux/extlinux.conf",
    KERNEL_CMDLINE: f"{KERNEL_CMDLINE}, then run kernel-install",
}


class Loader:
    """The base class, which also stands for any unsupported boot loader."""

    name: ClassVar[str] = "other"

    def __init__(self, tree: Tree, choice: Choice) -> None:
        self.tree, self.choice = tree, choice
        self.warnings: list[str] = []

    def lines(self) -> list[str]:
        """The kernel arguments of each entry that boots this system."""
        return []

    def configured(self) -> str | None:
        """The mode of the next boot; None if it is unknown, or if the entries differ."""
        modes = set(map(self.choice.mode_of, self.lines()))
        return modes.pop() if len(modes) == 1 else None

    def is_set(self) -> bool:
        return self.configured() == self.choice.mode

    def draft(self) -> None:
        """Puts the loader's edits into the tree."""
        place = next((text for path, text in _OTHERS.items() if self.tree.exists(path)), "the kernel's command line")
        unmounted = ", or its /boot is not mounted" if self.tree.root else ""
        raise BerthError(
            f"this system boots through neither Debian's GRUB nor grubby{unmounted}. "
            f"Add this by hand to {place}, and reboot: {' '.join(self.choice.words)}"
        )

    def rehearse(self, *, force: bool) -> None:
        """Raises the errors that `install` would, as far as they can be found without writing."""

    def install(self, *, force: bool) -> list[Edit]:
        """Runs the loader's tool after the drafts are written, and returns the edits that remain to be written."""
        return []

    def uninstall(self) -> None:
        """Undoes the changes of `install` to files that have no backup."""

    def change(self) -> tuple[str, str]:
        """The changed kernel arguments, before and after."""
        return " ".join(self.choice.own_words(next(iter(self.lines()), ""))), " ".join(self.choice.words)

    def _require_mode(self, lines: Iterable[str], fix: str) -> None:
        modes = {self.choice.stated_by(line) for line in lines}
        if modes != {self.choice.mode}:
            found = ", ".join(sorted(mode or "systemd's default" for mode in modes)) or "nothing"
            raise BerthError(f"the generated boot entries would boot {found}, not {self.choice.mode}; {fix}")

    def _rewrite(self, path: str, place: re.Pattern[str], within: re.Pattern[str]) -> None:
        """Edits the arguments that the second group of `place` finds in the parts of a file that match `within`."""

        def edited(text: str) -> str:
            return place.sub(lambda found: found[1] + self.choice.applied_to(found[2]), text)

        text = self.tree.read(path) or ""
        self._put(path, within.sub(lambda part: edited(part[0]), text))

    def _edit(self, path: str, edited: Callable[[str, Choice], str]) -> None:
        """Edits a file, if the file exists."""
        if (text := self.tree.read(path)) is not None:
            self._put(path, edited(text, self.choice))

    def _put(self, path: str, after: str) -> None:
        if after != (self.tree.read(path) or ""):
            old, new = self.change()
            self.tree.put(path, after, [(_SETTING, old or None, new)])


class Grub(Loader):
    """GRUB on Debian and Ubuntu. A drop-in that sorts last overrides the others, so no existing setting is edited."""

    name = "grub"

    def lines(self) -> list[str]:
        return _entries(self.tree.as_stored().read(GRUB_CONFIG) or "")

    def is_set(self) -> bool:
        # A drop-in for another mode would take effect with the next kernel.
        own = self.tree.read(DROP_IN)
        return super().is_set() and (own is None or f') {" ".join(self.choice.words)}"' in own)

    def draft(self) -> None:
        own, (old, new) = self.tree.read(DROP_IN), self.change()
        if own is not None and not stored.header_format(own, _HEADER, path=DROP_IN, newest=_FORMAT):
            raise BerthError(f"{DROP_IN} was not written by berth.containers; give it another name")
        for path in self.tree.glob("/etc/default/grub.d/*.cfg"):
            if path > DROP_IN and overrules(self.tree.read(path) or "", self.choice):
                raise BerthError(f"{path} is read after {DROP_IN} and would override it; rename it to sort earlier")
        if not _OWN_ENTRIES.search(self.tree.read(GRUB_CONFIG) or ""):
            raise BerthError(
                f"{GRUB_CONFIG} was not generated by update-grub, which would replace it. "
                f"Add this by hand to its linux lines, and reboot: {new}"
            )
        text = _DROP_IN_TEXT.format(header=_HEADER, format=_FORMAT, pattern=self.choice.pattern, words=new)
        if text != own:
            self.tree.put(DROP_IN, text, [(_SETTING, old or None, new)])
        # On a running host this only predicts what `install` generates.
        self._rewrite(GRUB_CONFIG, _LINUX, _OWN_ENTRIES)

    def rehearse(self, *, force: bool) -> None:
        if not self.tree.root:
            self._generate(force)

    def install(self, *, force: bool) -> list[Edit]:
        if self.tree.root:
            return []
        before, after = read_text(self.tree.real(GRUB_CONFIG)), self._generate(force)
        self._require_mode(_entries(after), f"look in /etc/grub.d, and for a bare ; in {GRUB_DEFAULTS}")
        return [Edit(self.tree.resolve(GRUB_CONFIG), before, after, ())]

    def _generate(self, force: bool) -> str:
        """The text that update-grub would write. Refuses other, untested arguments, which may break the boot."""
        config = commands.output_of(["grub-mkconfig"], timeout=_TIMEOUT)
        commands.output_of(["grub-script-check"], stdin=config.encode(errors="surrogateescape"))
        if not (generated := _entries(config)):
            raise BerthError("grub-mkconfig finds no kernel to boot; check that /boot is mounted")
        if others := ", ".join(self.choice.other_changes(self.lines()[0], generated[0])):
            reason = f"generating {GRUB_CONFIG} also changes these kernel arguments: {others}"
            if not force:
                raise BerthError(
                    f"{reason}. Check GRUB's settings and run update-grub first, or set {option_name('force')}"
                )
            self.warnings.append(reason)
        return config


class Grubby(Loader):
    """The Red Hat family's boot loader, on a running host."""

    name = "grubby"

    def __init__(self, tree: Tree, choice: Choice) -> None:
        super().__init__(tree, choice)
        self._lines = self._ask()
        self._touched = False

    def lines(self) -> list[str]:
        return self._lines

    def draft(self) -> None:
        if not self._lines:
            super().draft()
        self._edit(GRUB_DEFAULTS, edited_grub_defaults)

    def install(self, *, force: bool) -> list[Edit]:
        self._touched = True
        self._update(self.choice.words)
        self._require_mode(self._ask(), "compare `grubby --info=ALL`")
        return []

    def uninstall(self) -> None:
        if self._touched:
            self._update(self.choice.own_words(self._lines[0]))

    def _ask(self) -> list[str]:
        return re.findall(r'^args="(.*)"$', commands.output_of(["grubby", "--info=ALL"]), re.MULTILINE)

    def _update(self, words: list[str]) -> None:
        # The older grubby refuses to add and remove one argument in the same call, so --args replaces such arguments.
        added = {word.partition("=")[0] for word in words}
        gone = [word for word in self.choice.replaces if word not in added and word not in words]
        flags = [f"--{flag}={' '.join(each)}" for flag, each in (("remove-args", gone), ("args", words)) if each]
        # grubby overwrites every line of the defaults that begins with GRUB_CMDLINE_LINUX, so also ..._DEFAULT.
        if _SPARE_DEFAULTS in commands.run(["grubby", "--help"]).stdout:
            flags.append(_SPARE_DEFAULTS)  # last, because some releases skip the word after this flag
        path = self.tree.real(GRUB_DEFAULTS)
        defaults = read_text(path)
        try:
            commands.output_of(["grubby", "--update-kernel=ALL", *flags], timeout=_TIMEOUT)
        finally:
            if defaults is not None and read_text(path) != defaults:
                write_atomically(path, defaults)


class GrubbyFiles(Loader):
    """The Red Hat family's boot loader in an image: the entries, their variables, and the templates for new entries."""

    name = "grubby"

    def lines(self) -> list[str]:
        """Includes `kernelopts` by itself where entries use it, as the entry of the next kernel has nothing else."""
        options, values = self._options(), variables.read_variables(self.tree.as_stored())
        shared = [values[variables.KERNELOPTS]] if variables.KERNELOPTS in self._used() & set(values) else []
        return [*(variables.expanded(line, values) for line in options), *shared]

    def draft(self) -> None:
        if not self.lines():
            super().draft()
        used, block = self._used(), variables.GRUBENV
        if used and paths.is_link(self.tree.real("/boot/grub2") + "/grubenv") and not self.tree.exists(block):
            raise BerthError(
                f"the boot entries use ${min(used)}, but {block} links to a missing file; "
                "mount the image's EFI system partition"
            )
        values = variables.read_variables(self.tree)

        def edited_options(found: re.Match[str]) -> str:
            inherits = variables.KERNELOPTS in variables.names_in(found[2]) & set(values)
            return found[1] + (self.choice.removed_from if inherits else self.choice.applied_to)(found[2])

        for path in _bls(self.tree):
            self._put(path, _OPTIONS.sub(edited_options, self.tree.read(path) or ""))
        self._edit(block, lambda text, choice: variables.edited_block(text, choice, used))
        for path in variables.configs(self.tree):
            self._edit(path, variables.edited_fallback)
        self._edit(KERNEL_CMDLINE, edited_kernel_cmdline)
        self._edit(GRUB_DEFAULTS, edited_grub_defaults)

    def _options(self) -> list[str]:
        stored_tree = self.tree.as_stored()
        return [found[1] for path in _bls(self.tree) for found in _OPTIONS.findall(stored_tree.read(path) or "")]

    def _used(self) -> set[str]:
        return variables.names_in(" ".join(self._options()))


def find_loader(tree: Tree, choice: Choice, running_line: str) -> Loader:
    """`running_line` is /proc/cmdline, to which GRUB adds BOOT_IMAGE. It is empty for an image."""
    has_grubby = any(map(tree.exists, _GRUBBY))
    if tree.root and _bls(tree) and (has_grubby or tree.exists("/boot/grub2")):
        return GrubbyFiles(tree, choice)
    if has_grubby and not tree.root:
        return Grubby(tree, choice)
    # proxmox-boot-tool copies the config to partitions of its own.
    is_debian_grub = tree.exists(GRUB_CONFIG) and not tree.exists("/etc/kernel/proxmox-boot-uuids")
    has_entries = is_debian_grub and _entries(tree.read(GRUB_CONFIG) or "")
    reads_drop_ins = "default/grub.d" in (tree.read("/usr/sbin/grub-mkconfig") or "default/grub.d")
    if has_entries and reads_drop_ins and (tree.root or "BOOT_IMAGE=" in running_line):
        return Grub(tree, choice)
    return Loader(tree, choice)


def overrules(script: str, choice: Choice) -> bool:
    """Whether a later drop-in replaces the variable that is appended to, or chooses a mode itself."""
    code = re.sub(r"(?m)^\s*#.*", "", script)
    replaces = re.search(r"\bGRUB_CMDLINE_LINUX=(?!.*\$\{?GRUB_CMDLINE_LINUX\b)", code)
    return bool(replaces or choice.own_words(re.sub("[\"']", " ", code)))


def _entries(config: str) -> list[str]:
    """The arguments of this system's entries in grub.cfg, except recovery entries, which get fewer arguments."""
    lines = (found[1] for part in _OWN_ENTRIES.findall(config) or [config] for found in _LINUX.findall(part))
    return [line for line in lines if {"single", "recovery"}.isdisjoint(line.split())]


def _bls(tree: Tree) -> list[str]:
    return tree.glob("/boot/loader/entries/*.conf")
