# The robot's computer: ROS 2 Jazzy, franka_ros2, the Robotiq driver and the nodes. No torch.
# This image has never been built. Build it from the repository's root.
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

COPY docker/drivers.repos docker/build-drivers /opt/drivers/
RUN /opt/drivers/build-drivers

COPY . /opt/fpl
RUN source /opt/drivers/install/setup.bash && /opt/fpl/scripts/setup robot

WORKDIR /project
ENTRYPOINT ["/opt/fpl/docker/entrypoint"]
CMD ["ros2", "launch", "fpl_bringup", "rollout.launch.py", "--show-args"]
