<?xml version="1.0"?>
<package format="3">
  <name>skillweave_collect</name>
  <version>0.1.0</version>
  <description>Teleoperation, the recorder, and mask labelling.</description>
  <maintainer email="maintainers@skillweave.example">SkillWeave maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>skillweave_core</exec_depend>
  <exec_depend>skillweave_hw</exec_depend>
  <exec_depend>skillweave_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
