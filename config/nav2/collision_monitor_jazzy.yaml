# Nav2's Collision Monitor (Jazzy) on confseg's scan. This is what stops the vehicle.
# Put this block in place of `collision_monitor` in your Nav2 parameter file.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    # Seconds. Jazzy stops the vehicle when the scan's stamp is older.
    source_timeout: 0.5
    base_shift_correction: true
    polygons: [stop_zone, slow_zone]
    # It must reach past `scan.stop_range`, and past the front by the braking distance.
    stop_zone:
      type: polygon
      points: "[[3.5, 0.45], [3.5, -0.45], [0.0, -0.45], [0.0, 0.45]]"
      action_type: stop
      # The scan has dropped stray pixels already, and a pole spans few beams.
      min_points: 2
      visualize: true
      polygon_pub_topic: stop_zone
    slow_zone:
      type: polygon
      points: "[[7.0, 0.6], [7.0, -0.6], [0.0, -0.6], [0.0, 0.6]]"
      action_type: slowdown
      slowdown_ratio: 0.4
      min_points: 2
      visualize: true
      polygon_pub_topic: slow_zone
    observation_sources: [confseg]
    confseg:
      type: scan
      topic: /confseg/scan
