# A local costmap for stock Nav2 (Humble and Jazzy) that is fed by confseg's scan.
# Put this block in place of `local_costmap` in your Nav2 parameter file.
# It steers the vehicle round obstacles. Run the Collision Monitor beside it, to stop it.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      update_frequency: 15.0
      publish_frequency: 5.0
      rolling_window: true
      width: 20
      height: 20
      resolution: 0.1
      footprint: "[[1.4, 0.3], [1.4, -0.3], [-0.4, -0.3], [-0.4, 0.3]]"
      plugins: [obstacle_layer, near_layer, inflation_layer]
      # Obstacles, which it remembers once they have passed into the camera's blind zone.
      obstacle_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        # The marks lie on the ground, where odometry's noise can put them below the default of 0.
        min_obstacle_height: -2.0
        max_obstacle_height: 2.0
        observation_sources: confseg
        confseg:
          topic: /confseg/scan
          data_type: LaserScan
          min_obstacle_height: -2.0
          max_obstacle_height: 2.0
          marking: true
          clearing: true
          # Without this, a beam that is free all the way clears nothing.
          inf_is_valid: true
          # Under the scan's range_max, or the ends of free beams are marked.
          obstacle_max_range: 8.0
          raytrace_max_range: 10.0
          # Beyond both the blind zone and `scan.stop_range`. Nearer marks are never cleared.
          obstacle_min_range: 2.7
          raytrace_min_range: 2.7
          # Seconds. After so long without a scan, the costmap counts as out of date.
          expected_update_rate: 0.5
      # What is nearer than that, and the stop scan. A braking vehicle rolls up to the stop scan's
      # marks, so this layer clears from the vehicle outwards.
      near_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        min_obstacle_height: -2.0
        max_obstacle_height: 2.0
        observation_sources: confseg
        confseg:
          topic: /confseg/scan
          data_type: LaserScan
          min_obstacle_height: -2.0
          max_obstacle_height: 2.0
          marking: true
          clearing: true
          inf_is_valid: true
          obstacle_min_range: 0.0
          obstacle_max_range: 3.0
          raytrace_min_range: 0.0
          raytrace_max_range: 4.0
      inflation_layer:
        plugin: "nav2_costmap_2d::InflationLayer"
        inflation_radius: 1.5
        cost_scaling_factor: 3.0
