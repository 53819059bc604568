"""Handing scores and judgements to policy training."""
