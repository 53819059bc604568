"""From a policy's name or address to a policy. Torch loads only for one that runs here."""

from fpl_core.interfaces import Policy
from fpl_core.project import Project
from fpl_policy.card import PolicyCard


def is_address(policy: str | None) -> bool:
    return policy is not None and "://" in policy


def policy_card(project: Project, name: str | None) -> PolicyCard:
    return project.models.card(PolicyCard, project.models.find("policy", name))


def load_policy(project: Project, name: str | None) -> Policy:
    """`name` is a model of the project or a ws:// address; without one, the newest model."""
    if name and is_address(name):
        from fpl_policy.remote import RemotePolicy

        return RemotePolicy(name)
    card = policy_card(project, name)
    from fpl_policy.compact import CompactPolicy

    return CompactPolicy(card, project.models.folder / card.name)
