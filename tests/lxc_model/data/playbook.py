"""The playbook move and its action, without Ansible: the steps of _lxc_move in their order."""

STEPS = ("offer", "prepare", "send", "stop", "start", "finish")
_ON_THE_TARGET = ("prepare", "start", "abort")


class Failed(Exception):
    pass


class ControllerDied(Exception):
    pass


class Move:
    """`cut` is a step and a number: the step is killed after so many programs. With 0 the controller dies before it."""

    def __init__(self, site, source, target, options, cut=None):
        self._site, self._source, self._target, self._cut = site, source, target, cut or ("", None)
        host, name = target.split("/")
        self._options = {"container": name, "to": host, "stop_timeout": 0, **options}
        self._receiver = None
        self.offered, self.target_was_told = {}, False

    def play(self):
        """The result, as of a module: None if the controller died."""
        try:
            self.offered = self._step("offer")
            prepared = self._step("prepare", parcel=self.offered["parcel"])
            if not prepared["arrived"]:
                self._receiver = self._site.host_of(self._target).command_for(prepared["receiver"])
                self._hand_over(self.offered["parcel"], prepared["move_id"])
            self._step("finish")
        except Failed as error:
            return {"failed": True, "msg": str(error)}
        except ControllerDied:
            return None
        finally:
            if self._cut[0] in ("stop", "start"):
                self._site.host_of(self._source).wait_for_guardians()
        return {"changed": True}

    def _hand_over(self, parcel, move_id):
        # Only a move that will be cut short has the source give up on the controller at once.
        patience = 1 if self._cut[0] == "stop" or self._cut == ("start", 0) else 3600
        try:
            first = self._step("send", parcel=parcel)
            second = self._step("send", parcel=parcel, since=first["mark"])
            stopped = self._step("stop", parcel=parcel, since=second["mark"], move_id=move_id, resume_after=patience)
            self._step("start", permission=stopped["hand_over"], parcel=stopped["parcel"])
        except Failed:
            self._step("abort", move_id=move_id)
            self.target_was_told = False
            self._step("resume", parcel=parcel, move_id=move_id)
            raise

    def _step(self, step, permission=None, **options):
        source = self._site.host_of(self._source)
        if self._cut == (step, 0):
            raise ControllerDied
        if permission:
            self.target_was_told = True
            if not source.run_script(permission):
                raise Failed("the source did not hand the container over")
        at, kill = (
            self._target if step in _ON_THE_TARGET else self._source,
            self._cut[1] if self._cut[0] == step else None,
        )
        result = self._site.call(at, "_lxc_move", {**self._options, "step": step, **options}, kill=kill)
        if not result or result.get("failed"):
            raise Failed(f"{step}: {result['msg'] if result else 'killed'}")
        if not all(source.relay(script, self._receiver) for script in result.get("senders", ())):
            raise Failed(f"{step}: could not copy the files")
        return result
