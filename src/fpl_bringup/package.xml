<?xml version="1.0"?>
<package format="3">
  <name>fpl_bringup</name>
  <version>0.1.0</version>
  <description>Launch files, the node graph and the fpl command</description>
  <maintainer email="maintainers@example.com">FPL for ROS 2 maintainers</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>fpl_annotation</exec_depend>
  <exec_depend>fpl_policy</exec_depend>
  <exec_depend>fpl_reward</exec_depend>
  <exec_depend>fpl_robot</exec_depend>
  <exec_depend>fpl_sim</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>xacro</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
