# A local costmap with a cost for each class, through kiwicampus/semantic_segmentation_layer
# (Humble and Jazzy). Put this block in place of `local_costmap` in your Nav2 parameter file.
# The layer never notices a dead source: run the Collision Monitor on the scan beside it.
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
      plugins: [semantic_layer, inflation_layer]
      semantic_layer:
        plugin: "semantic_segmentation_layer::SemanticSegmentationLayer"
        observation_sources: confseg
        confseg:
          segmentation_topic: /confseg/label
          confidence_topic: /confseg/confidence
          pointcloud_topic: /confseg/points
          labels_topic: /confseg/label_info
          min_obstacle_distance: 0.3
          max_obstacle_distance: 8.0
          # Seconds. A cell that was an obstacle is free again once path outnumbers it over these.
          tile_map_decay_time: 1.0
          # Of the pixels in one cell the costliest counts, not the most confident.
          use_cost_selection: true
          # List every class of the model, and `rejected`: the layer drops those it does not know.
          class_types: [free, blocked]
          free:
            classes: [path]
            base_cost: 0
            max_cost: 0
            dominant_priority: false
          blocked:
            classes: [object, background, rejected]
            base_cost: 254
            max_cost: 254
            dominant_priority: true
      inflation_layer:
        plugin: "nav2_costmap_2d::InflationLayer"
        inflation_radius: 1.5
        cost_scaling_factor: 3.0
