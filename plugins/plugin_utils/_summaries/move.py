"""The summary of the playbook move."""

from __future__ import annotations

from typing import Mapping

from .model import Result, Summary, summary


def summarise(steps: Mapping[str, Result], container: str, to: str, check_mode: bool) -> Summary:
    offer, stop, start = (steps.get(name, {}) for name in ("offer", "stop", "start"))
    message, left = steps.get("failure", {}).get("msg", ""), offer.get("left_behind", [])
    changed = any(steps.get(name, {}).get("changed") for name in ("prepare", "finish"))
    status = "failed" if message else "ok" if not changed else "would_move" if check_mode else "moved"
    timed = "ended" in start and not message
    stopped, whole = (round(start["ended"] - first["began"], 1) if timed else 0.0 for first in (stop, offer))
    if message:
        texts = [f"failed: {message}", _whereabouts(steps, container, to)]
    else:
        verb = {"ok": "is already on", "would_move": "can move to", "moved": "is now on"}[status]
        texts = [f"{status}: {container} {verb} {to}" + (f"; it was down for {stopped} s of {whole} s" * timed)]
        texts += [f"stays on the source: {each}" for each in left if changed]
        texts += [f"Move its entry in lxc_container_list to {to} as well."] * (status == "moved")
    published = {"status": status, "msg": message, "container": container, "to": to}
    return summary({**published, "stopped": stopped, "seconds": whole, "left_behind": left}, texts)


def _whereabouts(steps: Mapping[str, Result], container: str, to: str) -> str:
    ran = {name for name, result in steps.items() if result and not result.get("skipped")}
    failed = {name for name in ran if steps[name].get("failed")}
    if "resume" in failed:
        return f"{container} could not be started again on the source: {steps['resume'].get('msg')}"
    if "resume" in ran:
        return f"{container} is on the source, as before." + f" A half-made copy is left on {to}." * ("abort" in failed)
    if "abort" in failed:
        return f"{container} may be running on {to}, so it stays stopped on the source. Run the move again."
    if "finish" in failed:
        return f"{container} is on {to}, and held on the source. Run the move again."
    return "Nothing was stopped or copied."
