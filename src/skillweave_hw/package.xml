<?xml version="1.0"?>
<package format="3">
  <name>skillweave_hw</name>
  <version>0.1.0</version>
  <description>The safety limiter, the command path and the compliant hand controller.</description>
  <maintainer email="maintainers@skillweave.example">SkillWeave maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>skillweave_core</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
