"""The node and its companions: all that touches ROS."""
