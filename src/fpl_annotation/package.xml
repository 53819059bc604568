<?xml version="1.0"?>
<package format="3">
  <name>fpl_annotation</name>
  <version>0.1.0</version>
  <description>The annotation app, pair selection, the axis vocabulary and agreement</description>
  <maintainer email="maintainers@example.com">FPL for ROS 2 maintainers</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>fpl_core</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
