# A DROID cell: an FR3 under franka_ros2, a Robotiq 2F-85 and two ZED cameras.
# Change any value for one project under `robots: {droid: ...}` in its fpl.yaml.
# Units are SI, vectors are joints 1 to 7, and topic names are relative to the namespace.
format: 1
simulated: false
rate_hz: 15

arm:
  address: 172.16.0.3
  joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
  home: [0.0, -0.62832, 0.0, -2.51327, 0.0, 1.88496, 0.0]
  tool_length: 0.15  # from the flange to the point between the fingertips
  controller: fpl_arm_controller
  state_topic: franka/joint_states
  wrench_topic: franka_robot_state_broadcaster/external_wrench_in_base_frame
  mode_topic: franka_robot_state_broadcaster/robot_state

gripper:
  driver: robotiq
  port: /dev/ttyUSB0
  joint: robotiq_85_left_knuckle_joint
  open: 0.0
  closed: 0.7929
  state_topic: gripper/joint_states
  action: gripper/robotiq_gripper_controller/gripper_cmd
  action_type: ParallelGripperCommand  # GripperCommand on Humble
  max_effort: 20.0

cameras:
  exterior:
    driver: zed2
    topic: exterior/zed_node/rgb/color/rect/image
  wrist:
    driver: zedm
    topic: wrist/zed_node/rgb/color/rect/image

envelope:
  action_scale: 1.0
  # The tighter of the FR3's limits and those that DROID trained under.
  lower: [-2.65, -1.68, -2.80, -2.95, -2.70, 0.5445, -2.90]
  upper: [2.65, 1.68, 2.80, -0.16, 2.70, 4.40, 2.90]
  max_speed: [2.075, 2.075, 2.075, 2.075, 2.51, 2.51, 2.51]
  max_acceleration: 10.0
  max_force: 30.0
  # In the base frame. The floor assumes a table level with the base.
  workspace: {low: [0.15, -0.6, 0.0], high: [0.85, 0.6, 0.8]}
  keep_out: {}
