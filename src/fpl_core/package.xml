<?xml version="1.0"?>
<package format="3">
  <name>fpl_core</name>
  <version>0.1.0</version>
  <description>Values, robot config, project store and bag formats</description>
  <maintainer email="maintainers@example.com">FPL for ROS 2 maintainers</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>fpl_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
