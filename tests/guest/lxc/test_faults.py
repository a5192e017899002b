"""Faults around a whole ansible-playbook run, and the config reader against LXC's own."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from lxc_host import QUICK

ROOT = "/var/lib/lxc/a/rootfs"
once = pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)


def play(host, tmp_path, **task):
    playbook = tmp_path / "site.json"
    tasks = [{"berth.containers.lxc_container_ext": {"name": "a", **QUICK, **task}}]
    playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    return playbook


@once
def test_ssh_cut_in_mid_task(host, tmp_path):
    playbook = play(host, tmp_path, bootstrap={"script": "echo run >> /runs; until [ -e /go ]; do sleep 0.1; done"})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(host.playbook, playbook)
        host.wait_for(f"test -e {ROOT}/runs")
        host.disconnect()
        assert "unreachable=1" in first.result(timeout=300).stdout
    host.sh(f"touch {ROOT}/go")
    assert host.playbook(playbook).returncode == 0
    assert (host.inside("a", "cat /runs"), host.info("a")["bootstrapped"]) == ("run", True)


@once
def test_a_locale_other_than_english(host):
    host.sh("mkdir -p /srv/test/bin")
    # The guests carry no translations, so this stands in for a tool that has one.
    wrapper = (
        '#!/bin/sh\n[ "$LC_ALL" = C ] || { echo "Fehler: Gebietsschema" >&2; exit 1; }\nexec /usr/bin/${0##*/} "$@"\n'
    )
    for tool in ("lxc-create", "lxc-start", "lxc-info", "systemctl"):
        host.write(f"/srv/test/bin/{tool}", wrapper, 0o755)
    german = {"prefix": "LC_ALL=de_DE.ISO-8859-1 LANGUAGE=de PATH=/srv/test/bin:$PATH", "name": "a"}
    entry = host.converge(
        **german,
        template="/usr/share/lxc/templates/lxc-quick",
        container_config=["lxc.environment = GRUSS=Grüße"],
        bootstrap={"script": "echo $GRUSS ä"},
    )
    assert entry["bootstrap"]["stdout"] == "Grüße ä\n"
    host.converge(**german, restart_policy={"name": "always"})


def test_the_config_reader_agrees_with_lxc(host):
    rng = random.Random(1)
    starts = ["", " ", "\t", "#", "\ufeff", "x"]
    values = ["", "a", "a b", " a\t", '"a"', "'a'", "\"a'", '" a "', "a # b", "a=b", '"', '""', "é"]
    texts = [
        "".join(
            f"{rng.choice(starts)}lxc.init.cwd{rng.choice(['=', ' = ', chr(9) + '='])}{rng.choice(values)}{end}"
            for end in [*rng.choices(["\n", "\r\n", "\r"], k=3), rng.choice(["", "\n"])]
        )
        for _ in range(150)
    ]
    ask = """
import json, subprocess, sys
for text in json.load(sys.stdin):
    open("/run/probe", "wb").write(text.encode())
    argv = ["lxc-info", "-n", "probe", "--rcfile=/run/probe", "-H", "-c", "lxc.init.cwd"]
    print(json.dumps(subprocess.run(argv, capture_output=True, check=True).stdout.decode()[:-1]))
"""
    host.write("/run/ask.py", ask)
    answers = map(json.loads, host.sh("python3 /run/ask.py", stdin=json.dumps(texts)).split("\n"))
    for text, answer in zip(texts, answers, strict=True):
        assert LxcConfig.parse(text).get("lxc.init.cwd") == answer.removeprefix("lxc.init.cwd =").removeprefix(
            " " * answer.startswith("lxc")
        ), repr(text)
