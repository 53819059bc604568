# A DROID cell with the Franka Hand in place of the Robotiq gripper.
base: droid
arm:
  tool_length: 0.1034
gripper:
  driver: franka_hand
  joint: fr3_finger_joint1
  open: 0.04
  closed: 0.0
  state_topic: franka_gripper/joint_states
  action: franka_gripper/gripper_action
  action_type: GripperCommand
