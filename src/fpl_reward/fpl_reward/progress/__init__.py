"""RoboReward: task progress from 1 to 5, learned without labels from the user."""
