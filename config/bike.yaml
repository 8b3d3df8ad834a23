# The node's settings, at their defaults. Copy this file and give it as `params:=`.
# docs/node.md explains each one. Lengths are metres, angles radians, times seconds.
/**:
  ros__parameters:
    model: ""              # empty: the starter
    backend: "auto"        # auto, cpu or tensorrt
    precision: "auto"      # auto, fp32, fp16, bf16 or int8
    threads: 0             # for the CPU; 0 leaves the choice to the runtime
    encoding: ""           # what raw frames really hold, when the camera mislabels them
    rectified: false       # true for undistorted frames on a topic that is not named image_rect

    timeout: 0.25          # an older picture, stamp or heartbeat stops the vehicle
    bench: false           # true trusts uncertified thresholds and ignores drift: never drive so
    leans: true            # false for a vehicle that stays level, which then needs no IMU

    # The lens on the upright vehicle, from scan.frame. Measure it: there is no scan while the
    # height is 0, and one degree of pitch moves a mark at 10 m by more than a metre.
    mount:
      height: 0.0
      x: 0.0               # forward
      y: 0.0               # left
      roll: 0.0
      pitch: 0.0           # positive looks down
      yaw: 0.0

    # How the IMU is turned on the vehicle, as in a URDF.
    imu:
      roll: 0.0
      pitch: 0.0
      yaw: 0.0
      timeout: 0.1

    scan:
      frame: "base_footprint"
      drivable: ["path"]
      range_max: 12.0
      stop_range: 2.5      # inside Collision Monitor's stop zone
      # Left, top, right, bottom, as fractions of the image; four more numbers for each further
      # box. [0.0, 0.85, 1.0, 1.0] hides a handlebar along the bottom.
      masked: [0.0, 0.0, 0.0, 0.0]
