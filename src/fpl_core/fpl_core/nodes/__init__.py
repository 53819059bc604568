"""What every ROS node of the suite shares."""
