<?xml version="1.0"?>
<package format="3">
  <name>skillweave_policy</name>
  <version>0.1.0</version>
  <description>Diffusion policies, mask prediction, training, steering and sequencing.</description>
  <maintainer email="maintainers@skillweave.example">SkillWeave maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>skillweave_core</exec_depend>
  <exec_depend>skillweave_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
