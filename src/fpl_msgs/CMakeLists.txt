cmake_minimum_required(VERSION 3.16)
project(fpl_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(action_msgs REQUIRED)
find_package(builtin_interfaces REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/RunEpisode.action
  msg/ActionChunk.msg
  msg/AxisScore.msg
  msg/AxisValue.msg
  msg/ControlStep.msg
  msg/ExecutorState.msg
  msg/Outcome.msg
  msg/PolicyStatus.msg
  msg/RecorderStatus.msg
  msg/Scores.msg
  srv/Arm.srv
  srv/KeepRecording.srv
  srv/PreparePolicy.srv
  srv/ScoreEpisode.srv
  srv/StartRecording.srv
  DEPENDENCIES action_msgs builtin_interfaces
)

ament_package()
