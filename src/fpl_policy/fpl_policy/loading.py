"""From a policy's name or address to a policy. Torch loads only for one that runs here."""

from functools import lru_cache, partial

from fpl_core.interfaces import Policy, PolicySpec
from fpl_core.project import Project
from fpl_policy.card import PolicyCard


def is_address(policy: str | None) -> bool:
    return policy is not None and "://" in policy


def policy_card(project: Project, name: str | None) -> PolicyCard:
    return project.models.card(PolicyCard, project.models.find("policy", name))


def policy_spec(project: Project, name: str | None) -> PolicySpec:
    return (load_policy(project, name) if is_address(name) else policy_card(project, name)).spec


def load_policy(project: Project, name: str | None) -> Policy:
    """`name` is a model of the project or a ws:// address; without one, the newest model."""
    if name and is_address(name):
        from fpl_policy.remote import RemotePolicy

        return RemotePolicy(name)
    card = policy_card(project, name)
    folder = project.models.folder / card.name
    if card.model.kind == "pi05":
        from fpl_policy.pi05.policy import Pi05Policy

        return Pi05Policy.load(card, folder)
    if card.model.kind == "fb":
        from fpl_policy.fb.policy import FbPolicy

        return FbPolicy.load(card, folder)
    from fpl_policy.compact import CompactPolicy

    return CompactPolicy.load(card, folder)


class Policies:
    """The last two policies used, which is what comparing them turn by turn needs."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._local = lru_cache(maxsize=2)(partial(load_policy, project))

    def get(self, name: str) -> Policy:
        if not is_address(name):
            return self._local(self._project.models.find("policy", name))
        # A server may have been restarted with another model, so it is asked again each time.
        return load_policy(self._project, name)
