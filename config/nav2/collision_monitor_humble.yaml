# Nav2's Collision Monitor (Humble) on confseg's scan. This is what stops the vehicle.
# Humble's bringup does not start it: give this file to collision_monitor_node.launch.py.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    # The bringup ends in cmd_vel, so the vehicle's base must listen to cmd_vel_safe instead.
    cmd_vel_in_topic: cmd_vel
    cmd_vel_out_topic: cmd_vel_safe
    # Humble drives on when a scan is stale or cannot be transformed. So the last scan stays in
    # force for a day and needs no odometry, and confseg's watchdog sees that it is a stop scan.
    source_timeout: 86400.0
    base_shift_correction: false
    polygons: [stop_zone, slow_zone]
    # It must reach past `scan.stop_range`, and past the front by the braking distance.
    stop_zone:
      type: polygon
      points: [3.5, 0.45, 3.5, -0.45, 0.0, -0.45, 0.0, 0.45]
      action_type: stop
      # The scan has dropped stray pixels already, and a pole spans few beams.
      max_points: 1
      visualize: true
      polygon_pub_topic: stop_zone
    slow_zone:
      type: polygon
      points: [7.0, 0.6, 7.0, -0.6, 0.0, -0.6, 0.0, 0.6]
      action_type: slowdown
      slowdown_ratio: 0.4
      max_points: 1
      visualize: true
      polygon_pub_topic: slow_zone
    observation_sources: [confseg]
    confseg:
      type: scan
      topic: /confseg/scan
