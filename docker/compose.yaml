# Never run: the images are unbuilt. Set PROJECT to the project folder's absolute path.
#   docker compose -f docker/compose.yaml up policy     on the GPU machine
#   docker compose -f docker/compose.yaml up robot      on the robot's computer
services:
  robot:
    build: {context: .., dockerfile: docker/robot.Dockerfile}
    command:
      - ros2
      - launch
      - fpl_bringup
      - rollout.launch.py
      - project:=/project
      - robot:=${ROBOT:-droid}
      - policy:=${POLICY:-ws://127.0.0.1:8000}
    environment: [FPL_API_KEY]
    # The cameras' drivers run on the host, and reach the nodes through loopback and shared memory.
    network_mode: host
    ipc: host
    cap_add: [SYS_NICE]
    ulimits: {rtprio: 99, memlock: -1}
    devices: ["${GRIPPER_PORT:-/dev/ttyUSB0}"]
    volumes: ["${PROJECT:?Name the project folder in PROJECT}:/project"]
    stop_signal: SIGINT
  policy:
    build: {context: .., dockerfile: docker/gpu.Dockerfile}
    command: [fpl, policy, serve]
    environment: [FPL_API_KEY, HF_TOKEN]
    network_mode: host
    volumes: ["${PROJECT:?Name the project folder in PROJECT}:/project", "models:/root/.cache/huggingface"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
volumes:
  models:
