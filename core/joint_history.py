"""An arm's joint angles at any recent instant."""

from .arrays import Array
from .history import History
from .messages import JointState


class JointHistory(History[JointState]):
    @property
    def latest(self) -> Array:
        return self._readings[-1].position_rad

    def at(self, time_ns: int) -> Array:
        before, after, share = self.around(time_ns)
        return before.position_rad + share * (after.position_rad - before.position_rad)
