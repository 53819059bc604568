# Replaces franka_bringup's controller file, so it also declares the two broadcasters.
# The simulator reads its gains and its time-out from here.
/**/controller_manager:
  ros__parameters:
    update_rate: 1000
    thread_priority: 98
    # The robot sets the pace. By default, Jazzy's manager sleeps through a whole cycle after a late one.
    overruns: {manage: false, print_warnings: false}
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    franka_robot_state_broadcaster:
      type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster
    fpl_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController

/**/fpl_arm_controller:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    interpolation_method: none
    # Holds position when commands stop. It is ignored unless it exceeds goal_time.
    cmd_timeout: 0.25
    constraints:
      goal_time: 0.0
    # The diagonals of DROID's stiffness and damping at the home pose.
    gains:
      fr3_joint1: {p: 107.0, d: 10.8, i: 0.0}
      fr3_joint2: {p: 107.0, d: 13.7, i: 0.0}
      fr3_joint3: {p: 124.0, d: 12.4, i: 0.0}
      fr3_joint4: {p: 140.0, d: 16.3, i: 0.0}
      fr3_joint5: {p: 52.0, d: 5.2, i: 0.0}
      fr3_joint6: {p: 48.0, d: 4.7, i: 0.0}
      fr3_joint7: {p: 25.0, d: 3.0, i: 0.0}
