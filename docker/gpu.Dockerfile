# The training and serving machine. It needs no ROS; torch brings its own CUDA libraries.
# This image has never been built. Build it from the repository's root.
FROM python:3.14-bookworm

COPY . /opt/fpl
RUN FPL_TORCH=cuda /opt/fpl/scripts/setup learn

WORKDIR /project
ENTRYPOINT ["/opt/fpl/docker/entrypoint"]
CMD ["fpl", "--help"]
