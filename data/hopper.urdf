<?xml version="1.0"?>
<!-- The hopper of `cotangent simulate`, roughly: its masses are off by up to a third, and it has no friction. -->
<robot name="hopper">
  <link name="body">
    <inertial>
      <mass value="7"/>
      <inertia ixx="0.65" iyy="0.8" izz="1.2" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><geometry><box size="1.1 1 0.08"/></geometry></visual>
  </link>
  <joint name="hip_x" type="continuous">
    <parent link="body"/>
    <child link="hip"/>
    <origin xyz="0 0 -0.04"/>
    <axis xyz="1 0 0"/>
  </joint>
  <link name="hip">
    <inertial>
      <mass value="0.3"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="hip_y" type="continuous">
    <parent link="hip"/>
    <child link="thigh"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="thigh">
    <inertial>
      <origin xyz="0 0 -0.15"/>
      <mass value="1.2"/>
      <inertia ixx="0.01" iyy="0.01" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.15"/><geometry><cylinder radius="0.02" length="0.3"/></geometry></visual>
  </link>
  <joint name="leg" type="prismatic">
    <parent link="thigh"/>
    <child link="foot"/>
    <origin xyz="0 0 -0.4"/>
    <axis xyz="0 0 -1"/>
    <limit lower="-0.3" upper="0.2" effort="1000" velocity="10"/>
  </joint>
  <link name="foot">
    <inertial>
      <mass value="0.35"/>
      <inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><sphere radius="0.03"/></geometry></collision>
  </link>
</robot>
