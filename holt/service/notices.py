"""What has happened that a person wants to hear of."""

from holt.blackboard.notices import Notice, notices_after
from holt.service.base import Service


def since(service: Service, cursor: str | None) -> tuple[list[Notice], str]:
    """The notices after a cursor, and the next cursor. With None, the present is the start."""
    return notices_after(service.board, cursor or service.board.cursor())
