"""Teaching by demonstration and instruction, and planning with what was learned."""
