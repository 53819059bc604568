# The Robotiq gripper's own controller manager, which runs in the namespace `gripper`.
/**/controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    robotiq_activation_controller:
      type: robotiq_controllers/RobotiqActivationController
    # The type of robotiq_gripper_controller follows gripper.action_type in the robot config.

/**/robotiq_gripper_controller:
  ros__parameters:
    joint: robotiq_85_left_knuckle_joint
    state_interfaces: [position, velocity]
    allow_stalling: true
    stall_timeout: 0.05
    goal_tolerance: 0.02
    # The names that the driver exports. 0.085 is 57% of its top speed, as in DROID.
    max_effort_interface: robotiq_85_left_knuckle_joint/set_gripper_max_effort
    max_effort: 20.0
    max_velocity_interface: robotiq_85_left_knuckle_joint/set_gripper_max_velocity
    max_velocity: 0.085

/**/robotiq_activation_controller:
  ros__parameters:
    default: true
