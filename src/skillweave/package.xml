<?xml version="1.0"?>
<package format="3">
  <name>skillweave</name>
  <version>0.1.0</version>
  <description>SkillWeave bring-up: launch files, the command line and reports.</description>
  <maintainer email="maintainers@skillweave.example">SkillWeave maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>skillweave_collect</exec_depend>
  <exec_depend>skillweave_core</exec_depend>
  <exec_depend>skillweave_hw</exec_depend>
  <exec_depend>skillweave_msgs</exec_depend>
  <exec_depend>skillweave_policy</exec_depend>
  <exec_depend>skillweave_sim</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
