<?xml version="1.0"?>
<package format="3">
  <name>fpl_robot</name>
  <version>0.1.0</version>
  <description>Camera, executor with its safety envelope, recorder and episode runner</description>
  <maintainer email="maintainers@example.com">FPL for ROS 2 maintainers</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>fpl_core</exec_depend>
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>franka_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
