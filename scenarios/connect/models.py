"""The recipe of the example socket's model."""

from ...assets.connect.settings import SOCKET_FILE
from ..own_part import recipe_of

SOCKET = recipe_of(SOCKET_FILE)
