"""What becomes of judgements: their files, their wordings, and how far to trust their annotators."""
