<robot name="arm">
  <link name="base"/>
  <joint name="waist" type="continuous"><parent link="base"/><child link="turret"/><axis xyz="0 0 1"/></joint>
  <link name="turret"><inertial><mass value="2"/>
    <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="shoulder" type="continuous"><parent link="turret"/><child link="upper"/>
    <origin xyz="0 0.05 0.2"/><axis xyz="0 1 0"/></joint>
  <link name="upper"><inertial><origin xyz="0.2 0 0"/><mass value="2"/>
    <inertia ixx="0.004" iyy="0.03" izz="0.03" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="elbow" type="revolute"><parent link="upper"/><child link="lower"/>
    <origin xyz="0.4 0 0"/><axis xyz="0 1 0"/><limit lower="-0.6" upper="0.6" effort="100" velocity="10"/></joint>
  <link name="lower"><inertial><origin xyz="0.15 0 0"/><mass value="1"/>
    <inertia ixx="0.002" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="package://arm/meshes/lower.obj"/></geometry></visual>
    <collision><geometry><mesh filename="missing.stl"/></geometry></collision></link>
  <joint name="mount" type="fixed"><parent link="lower"/><child link="tool0"/><origin xyz="0.3 0 0" rpy="0 1 0"/></joint>
  <link name="tool0"/>
</robot>
