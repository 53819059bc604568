<?xml version="1.0"?>
<package format="3">
  <name>fpl_policy</name>
  <version>0.1.0</version>
  <description>Reward-conditioned policies and the policy node</description>
  <maintainer email="maintainers@example.com">FPL for ROS 2 maintainers</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>fpl_learn</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
