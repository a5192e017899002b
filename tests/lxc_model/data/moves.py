"""The step that moves a container to the other host."""

from .layout import markers_of, with_directory, within
from .playbook import Move
from .site import Container
from .tasks import Tasks, old_states, succeeded


class Moves(Tasks):
    def move(self, at, to, remove_source=False, empty_sources=False, cut=None):
        """With `empty_sources` the target has a directory for each mount. A mount that stays behind needs one."""
        was = self.found.get(at)
        if was is None:  # a move that was cut short has removed the source
            result = Move(self, at, to, {"remove_source": remove_source}).play()
            self.check(to, restated=True)
            return result
        container, cache = self.containers[at], was["mounts"].get("cache")
        if to not in self.found:
            # A mount with backup: false stays behind, and the target may have files of its own there.
            arrives = [
                with_directory(each, "cache", self.source(to, cache)) if cache else each for each in container.may_see
            ]
            self.containers[to] = Container(container.identity, arrives, set(container.owns))
        is_simple = self._is_free(to) and self.is_healthy(at) and not (remove_source or cut or cache)
        is_simple &= not any(self.source(to, each) or self.users(to, each) for each in was["mounts"].values())
        for source in was["mounts"].values():
            if (empty_sources or source == cache) and not self.has_source(to, source):
                self.host_of(to).create_directory(source)
        self.look()
        move = Move(self, at, to, {"remove_source": remove_source}, cut)
        result = move.play()
        assert succeeded(result) or not is_simple, f"refused for no reason: {result}"
        # A removal takes the files that the mounts hide, and the state before the last restore.
        doomed = within(was["rootfs"], *was["mounts"]) | markers_of(old_states(was)) if remove_source else ()
        self.check(at, to, doomed=doomed, restated=True)
        if remove_source:
            self.departed.add(at)
        if self.containers[to].identity == container.identity:
            self._check_moved(at, to, was, move, result)
        return result

    def _check_moved(self, at, to, was, move, result):
        source, target = self.found.get(at), self.found.get(to)
        if succeeded(result):
            assert self.containers[to].in_order, f"{to} did not arrive with its data"
            assert was["held"] or target["state"] == was["state"], f"{to} was {was['state']}, and is {target['state']}"
            assert not source or (source["held"] and source["state"] == "stopped"), f"{at} can still run"
            if "cache" in was["mounts"]:
                assert was["mounts"]["cache"] in str(move.offered["left_behind"]), "/cache stays, with no word"
        elif not move.target_was_told and not was["held"]:
            assert (source["state"], source["held"]) == (was["state"], False), f"{at} did not come back: {result}"
        if move.target_was_told and source and target:
            assert "stopped" in (source["state"], target["state"]), f"{at} runs on both hosts"
