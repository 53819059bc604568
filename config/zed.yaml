# Both ZED cameras: DROID's resolution, no depth, and frames shrunk before they are sent.
/**:
  ros__parameters:
    general:
      grab_resolution: HD720
      grab_frame_rate: 30
      pub_frame_rate: 30.0
      pub_resolution: CUSTOM
      pub_downscale_factor: 4.0
    depth:
      depth_mode: NONE
    pos_tracking:
      pos_tracking_enabled: false
