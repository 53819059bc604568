"""A vision-language model as the reward backbone."""
