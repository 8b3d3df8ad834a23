# A local costmap for stock Nav2 (Humble and Jazzy) that is fed by confseg's scan.
# Put this block in place of `local_costmap` in your Nav2 parameter file.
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
      plugins: [obstacle_layer, inflation_layer]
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
          # The camera's blind zone, in which marks are remembered. Nothing is marked there, as it
          # would never be cleared. The stop scan's marks lie just beyond it.
          obstacle_min_range: 2.3
          raytrace_min_range: 2.3
          # Seconds. After so long without a scan, the costmap counts as out of date.
          expected_update_rate: 0.5
      inflation_layer:
        plugin: "nav2_costmap_2d::InflationLayer"
        inflation_radius: 1.5
        cost_scaling_factor: 3.0
