"""The losses of forward-backward learning.

Those on n x n matrices are computed from d x d products, which is n / d times less work for the same gradient.
"""

import torch

ACTION_NOISE = 0.2
NOISE_LIMIT = 0.3


def _off_diagonal_mean(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor, d: torch.Tensor) -> torch.Tensor:
    """The mean over i != j of (a_i . b_j)(c_i . d_j), summed over any leading dimension of `a`."""
    rows = len(b)
    everything, diagonal = ((a.mT @ c) * (b.T @ d)).sum(), ((a * b).sum(dim=-1) * (c * d).sum(dim=-1)).sum()
    return (everything - diagonal) / (rows * (rows - 1))


def measure_loss(
    successors: torch.Tensor, embedded: torch.Tensor, later: torch.Tensor, later_embedded: torch.Tensor
) -> torch.Tensor:
    """The Bellman error of F . B, less a constant.

    `successors` is F (copies, n, d) and `embedded` is B (n, d) of the next states. `later` is the discounted
    target F at the next states, and `later_embedded` the target B.
    """
    square = _off_diagonal_mean(successors, embedded, successors, embedded)
    cross = _off_diagonal_mean(successors, embedded, later, later_embedded)
    return square / 2 - cross - (successors * embedded).sum() / len(embedded)


def orthonormality_loss(embedded: torch.Tensor) -> torch.Tensor:
    """Least when the mean of B Bᵀ is the identity. B has a fixed length, so the diagonal is a constant."""
    return _off_diagonal_mean(embedded, embedded, embedded, embedded) / 2


def blurred(actions: torch.Tensor) -> torch.Tensor:
    """With clipped noise, so that no narrow peak of Q can be exploited. Gradients pass the limits."""
    noisy = actions + (ACTION_NOISE * torch.randn_like(actions)).clamp(-NOISE_LIMIT, NOISE_LIMIT)
    return actions + (noisy.clamp(-1, 1) - actions).detach()


def actor_loss(values: torch.Tensor, actions: torch.Tensor, recorded: torch.Tensor, imitation: float) -> torch.Tensor:
    """Raise the lower of two `values` (2, n), of a reward with a spread of 1, and stay near the recorded actions."""
    return imitation * (actions - recorded).square().mean() - torch.minimum(*values).mean()
