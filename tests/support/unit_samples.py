"""Damaged units and environment files, and the arguments that the collection reads from them."""

from ansible_collections.berth.containers.plugins.module_utils._changes.tree import Tree
from ansible_collections.berth.containers.plugins.module_utils._formats.command_line import plain
from ansible_collections.berth.containers.plugins.module_utils._host.paths import encode
from ansible_collections.berth.containers.plugins.module_utils._runtimes.launch import UNRESOLVED, read_launch

from support.fuzzing import ODD, damaged

_TOKENS = [*ODD, *"\"\"''  $%#;=[]{}:ABx", "\\\n", "\\\r\n", "$A", "${B}", "$$", "%%", "%t", r"\x41", r"\s", r"\101"]
_ARGUMENTS = [
    '--a=1 "b c" \'d "e\' $A ${B}x',
    '$A \\\n# why\n  --b="x \\\n y" \\\r\n  $B',
    r"a\tb \u0041 \; $$A 5%% %t/x \q ${A:-b} ${B}${A}",
]
_SETTINGS = [
    "Environment=\"A=--x 1\" B='y z'\nEnvironment=A=two\\ \nEnvironment = B=\"'q r' s\"",
    "Environment=A=1 \\\n; why\n B=%t\n[X-Other]\nEnvironment=A=2\n[Service]",
    "Environment=A=gone\r\nEnvironment=\r\n\tEnvironment\\\n=B=b\\x41",
]
_FILES = [
    "# why\nA=--x 'y z' \r\nB=\"q \\\n \\\"r\\\" \\$\" 's'\n",
    "A = one\\\n two\\ \nexport B=no\n; B=no\nB='a\nA=b' c",
]


def cases(count):
    """Each is a unit, whose one damaged part is its command, its settings or its environment file, and that file."""
    parts = [
        *((text, _SETTINGS[0], "") for text in damaged(_ARGUMENTS, _TOKENS, count)),
        *(("$A ${A} $B ${B}", text, "") for text in damaged(_SETTINGS, _TOKENS, count)),
        *(("$A ${A} $B ${B}", "Environment=A=unit", text) for text in damaged(_FILES, _TOKENS, count)),
    ]
    head = "[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nEnvironmentFile=-/run/fuzz/%N.env\n"
    return [(f"{head}{settings}\n\nExecStart=/usr/local/bin/say {words}\n", file) for words, settings, file in parts]


def read_arguments(root, unit, environment, name="a"):
    for path, text in ((f"run/systemd/system/{name}.service", unit), (f"run/fuzz/{name}.env", environment)):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(encode(text))
    launch = read_launch(Tree(str(root)), "say", f"{name}.service")
    words = [plain(word) for word in launch.words]
    return words if launch.direct and UNRESOLVED not in "".join(words) else None
