"""What a card says of a forward-backward policy."""

from typing import Literal

from fpl_core.documents import Document


class FbConfig(Document):
    kind: Literal["fb"] = "fb"
