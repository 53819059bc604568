cmake_minimum_required(VERSION 3.16)
project(franka_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(action_msgs REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/ErrorRecovery.action
  msg/CollisionIndicators.msg
  msg/Elbow.msg
  msg/FrankaRobotState.msg
  DEPENDENCIES action_msgs geometry_msgs sensor_msgs std_msgs
)

ament_package()
