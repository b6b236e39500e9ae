<?xml version="1.0"?>
<package format="3">
  <name>skillweave_collect</name>
  <version>0.1.0</version>
  <description>Mask labelling of demonstrations.</description>
  <maintainer email="maintainers@skillweave.example">SkillWeave maintainers</maintainer>
  <license>MIT</license>

  <exec_depend>skillweave_core</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
