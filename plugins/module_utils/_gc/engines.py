"""Lists and removes containers, through Docker's API and through CRI."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, Collection, Iterator, Mapping

from .._runtimes.clients.cri import Cri
from .._runtimes.clients.docker_api import Docker, DockerError
from .model import DOCKER, GONE, KUBERNETES, RESTARTED, Container, name_in_pod

_MANAGERS = {
    "com.docker.compose.": "Compose",
    "com.docker.swarm.": "Swarm",
    "com.hashicorp.nomad.": "Nomad",
    "NOMAD_ALLOC_ID=": "Nomad",  # older versions set no label
}


def docker_containers(docker: Docker) -> list[Container]:
    return [from_docker(docker, details) for details in docker.inspect_each(docker.containers(stopped_too=True))]


def new_docker_containers(docker: Docker, known: Collection[str]) -> list[Container]:
    """The containers whose ids are not `known`. Lists only the newest, because this runs before every removal."""
    limit = 8
    while len(newest := docker.request("GET", "/containers/json", all=1, limit=limit)) == limit:
        if newest[-1]["Id"] in known:
            break
        limit *= 4
    inspected = docker.inspect_each(each for each in newest if each["Id"] not in known)
    return [from_docker(docker, details) for details in inspected]


def from_docker(docker: Docker, details: Mapping[str, Any]) -> Container:
    config, host, state = details["Config"], details["HostConfig"], details["State"]
    labels, name = config.get("Labels") or {}, details["Name"].lstrip("/")
    of_kubelet = name.startswith("k8s_") or any(key.startswith("io.kubernetes.") for key in labels)
    marks = [*labels, *(config.get("Env") or ())]
    modes = (host.get(key) or "" for key in ("NetworkMode", "PidMode", "IpcMode"))
    uses = [mode.partition(":")[2] for mode in modes if mode.startswith("container:")]
    uses += [text.partition(":")[0] for key in ("VolumesFrom", "Links") for text in host.get(key) or ()]
    volumes = (mount.get("Name") or "" for mount in details.get("Mounts") or ())
    policy = (host.get("RestartPolicy") or {}).get("Name") or "no"
    return Container(
        engine=KUBERNETES if of_kubelet else DOCKER,
        id=details["Id"],
        name=name_in_pod(labels) or name,
        state=state["Status"],
        remove=partial(_remove_from_docker, docker, details["Id"]),
        image=config.get("Image") or "",
        created=timestamp(details.get("Created")),
        started=timestamp(state.get("StartedAt")),
        finished=timestamp(state.get("FinishedAt")),
        labels=labels,
        restart_policy="" if policy == "no" else policy,
        manager=next((title for start, title in _MANAGERS.items() if any(m.startswith(start) for m in marks)), ""),
        uses=frozenset(filter(None, (text.lstrip("/") for text in uses))),
        anonymous_volumes=frozenset(volume for volume in volumes if re.fullmatch("[0-9a-f]{64}", volume)),
    )


def cri_containers(cri: Cri) -> Iterator[Container]:
    listed = cri.containers()
    of_pods = {sandbox.id: sandbox.labels for sandbox in cri.sandboxes()}
    for each in listed:
        labels = {**of_pods.get(each.sandbox_id, {}), **each.labels}
        status = cri.container_status(each.id) if each.state == "exited" else None
        if status or each.state != "exited":
            yield Container(
                engine=KUBERNETES,
                id=each.id,
                name=name_in_pod(labels) or each.name,
                state=status.state if status else each.state,
                remove=partial(_remove_from_cri, cri, each.id),
                image=status.image if status else each.image,
                created=each.created_at,
                started=status.started_at if status else 0,
                finished=status.finished_at if status else 0,
                labels=labels,
            )


def timestamp(text: str | None) -> float:
    """Seconds since the epoch; 0 for Go's zero time, which would look ancient, and for anything unreadable."""
    match = re.fullmatch(r"(.{19})(\.[0-9]+)?(Z|[+-][0-9:]{5})", text or "")
    if match:
        with suppress(ValueError):
            moment = datetime.fromisoformat(match.group(1) + match.group(3).replace("Z", "+00:00"))
            return moment.timestamp() + float(match.group(2) or 0) if moment.year > 1970 else 0
    return 0


def _remove_from_docker(docker: Docker, container_id: str) -> str:
    try:
        docker.request("DELETE", f"/containers/{container_id}", force=0, v=0)
    except DockerError as error:
        if error.status not in (404, 409):
            raise
        return GONE if error.status == 404 or "already in progress" in str(error) else RESTARTED
    return ""


def _remove_from_cri(cri: Cri, container_id: str) -> str:
    """Removes the container if it has exited. CRI always forces, but cannot restart an exited container."""
    status = cri.container_status(container_id)
    if status is None or status.state != "exited":
        return RESTARTED if status else GONE
    cri.remove_container(container_id)
    return ""
