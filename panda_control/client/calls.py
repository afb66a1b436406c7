"""The base of `Panda`'s parts."""

from panda_control.client.session import Session


class Calls:
    def _begin(self, session: Session) -> None:
        self._session, self._backend, self._turn = session, session.backend, session.turn
        self._declared_mass = 0.0  # What this client has told the controller of.
        self._holds = self._is_jogging = self._has_tared = False
