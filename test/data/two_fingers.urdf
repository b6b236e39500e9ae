<?xml version="1.0"?>
<!-- A made-up arm on a rail, with a gripper whose second finger mimics the first. -->
<robot name="two_fingers">
  <link name="floor"/><link name="rail"/><link name="cart"/><link name="upper"/><link name="lower"/>
  <link name="flange"/><link name="case"/><link name="left"/><link name="right"/><link name="pad"/>
  <joint name="bolts" type="fixed">
    <parent link="floor"/><child link="rail"/><origin xyz="0.1 0 0.2" rpy="0 0 0.5"/>
  </joint>
  <joint name="slide" type="prismatic">
    <parent link="rail"/><child link="cart"/><limit lower="-0.4" upper="0.4" velocity="0.3" effort="9"/>
  </joint>
  <joint name="turn" type="continuous">
    <parent link="cart"/><child link="upper"/><origin xyz="0 0 0.1" rpy="0.3 -0.2 1"/><axis xyz="0 0 1"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper"/><child link="lower"/><origin xyz="0.3 0 0" rpy="0 1.5707963 0"/>
    <axis xyz="0 0.6 0.8"/><limit lower="-2" upper="2" velocity="3" effort="9"/>
  </joint>
  <joint name="to_flange" type="fixed">
    <parent link="lower"/><child link="flange"/><origin xyz="0 0 0.25" rpy="1e-40 0 -0.7"/>
  </joint>
  <joint name="to_case" type="fixed">
    <parent link="flange"/><child link="case"/><origin xyz="0 0 0.05" rpy="0 0.1 0"/>
  </joint>
  <joint name="level" type="revolute">
    <parent link="right"/><child link="pad"/><origin xyz="0 0 0.04"/>
    <limit lower="-1" upper="1" velocity="2" effort="9"/><mimic joint="grip"/>
  </joint>
  <joint name="grip" type="revolute">
    <parent link="case"/><child link="left"/><origin xyz="0 0.03 0"/>
    <limit lower="0" upper="0.8" velocity="2" effort="9"/>
  </joint>
  <joint name="other" type="revolute">
    <parent link="case"/><child link="right"/><origin xyz="0 -0.03 0"/>
    <limit lower="-1" upper="1" velocity="2" effort="9"/><mimic joint="grip" multiplier="-1" offset="0.1"/>
  </joint>
</robot>
