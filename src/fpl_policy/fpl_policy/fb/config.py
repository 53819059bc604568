"""What cards say of a forward-backward policy and of its pre-training."""

from typing import Literal

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt

from fpl_core.documents import Document
from fpl_core.store.models import Card
from fpl_policy.normalisation import Quantiles
from fpl_policy.protocol import IMAGE_SIZE


class Sizes(Document):
    state: PositiveInt
    action: PositiveInt
    task: int = Field(12, ge=2, le=256)
    """d, the length of a task vector. A longer one can say more, and takes more judgements to find."""
    width: int = Field(64, ge=8, le=2048)


class Method(Document):
    discount: float = Field(0.95, gt=0, lt=1)
    """Per transition."""
    imitation: NonNegativeFloat = 0.1
    """How firmly the actor is held to the recorded actions."""
    jitter: NonNegativeFloat = 0.0
    """In standard deviations of the state. Transitions are shifted by this, and the actor learns to steer back."""
    orthonormality: NonNegativeFloat = 20.0
    value: NonNegativeFloat = 20.0
    """Extra weight on F's error along z, which is all that the actor reads of it."""
    preference: NonNegativeFloat = 10.0
    """The judgements' weight in fine-tuning."""
    target_rate: float = Field(0.1, gt=0, le=1)


class Vision(Document):
    """A frozen image encoder. Its weights are stored with the model's own."""

    encoder: str
    architecture: dict[str, JsonValue]
    cameras: tuple[str, ...]
    image_size: PositiveInt
    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    features: PositiveInt
    """How many the cameras give together, before they are reduced."""


class Layout(Document):
    """All that it takes to rebuild the networks."""

    sizes: Sizes
    actions: Quantiles
    """The actor's range, so it never commands more than the recordings did."""
    vision: Vision | None


class PretrainingCard(Card):
    role: Literal["pretraining"] = "pretraining"
    layout: Layout
    method: Method
    steps: PositiveInt
    episodes: tuple[str, ...]
    simulated: bool


class Evidence(Document):
    decided: int
    """Answers that are not ties."""
    accuracy: float
    """On those, of searches that did not see the pair."""


class FbConfig(Document):
    kind: Literal["fb"] = "fb"
    layout: Layout
    horizon: PositiveInt = 16
    pretraining: str
    evidence: dict[str, Evidence]
    sharpened: bool = True
    """Whether the actor was tuned on sharpened task vectors, as those of cards that do not say were."""

    @property
    def guidance(self) -> float:
        """1 adds nothing: a mixture has no answer with every axis open to lean away from."""
        return 1.0

    @property
    def image_size(self) -> int:
        return self.layout.vision.image_size if self.layout.vision else IMAGE_SIZE
