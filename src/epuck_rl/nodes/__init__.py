"""Everything that imports rclpy. Nodes carry messages; the logic lives elsewhere."""
