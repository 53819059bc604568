# The simulated cell. It keeps the real one's topics, gains and limits.
base: droid
simulated: true
cameras:
  exterior: {driver: topic}
  wrist: {driver: topic}
