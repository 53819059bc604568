# The simulated cell. It keeps the real one's topics, gains and limits.
base: droid
simulated: true
arm: {mode_topic: null}
cameras:
  exterior: {driver: topic}
  wrist: {driver: topic}
