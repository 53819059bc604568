{#- The FR3 on its table. Link shapes are capsules; joint frames, limits and masses are the real arm's.
    `World.dress` sets the lights and the table's colour. -#}
{%- macro numbers(values) %}{{ values | join(" ") }}{% endmacro -%}
<mujoco model="fr3_cell">
  <compiler angle="radian"/>
  <option timestep="{{ timestep }}" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <global offwidth="{{ image_size }}" offheight="{{ image_size }}"/>
    <quality offsamples="0" shadowsize="0" numslices="10" numstacks="4" numquads="1"/>
    <map znear="0.005"/>
    <headlight specular="0 0 0"/>
  </visual>
  <default>
    <geom contype="0" conaffinity="0" solref="0.01 1"/>
    <default class="link"><geom type="capsule" rgba="0.93 0.93 0.95 1"/></default>
    <default class="fixed"><geom type="box" conaffinity="3"/></default>
    <default class="hand"><geom type="box" rgba="0.13 0.13 0.15 1" contype="2" friction="1.5"/></default>
  </default>
  <worldbody>
    <light directional="true" specular="0 0 0" castshadow="false"/>
    <geom class="fixed" name="table" type="plane" size="3 3 1"/>
    <camera name="exterior" pos="1.12 0 0.62" xyaxes="0 1 0 -0.64 0 0.77" fovy="45"/>
    <geom class="link" type="cylinder" size="0.07" fromto="0 0 0 0 0 0.16"/>
    {%- for link in links %}
    <body name="link{{ loop.index }}" pos="{{ numbers(link.origin) }}" euler="{{ link.roll }} 0 0" gravcomp="1">
      <inertial pos="{{ numbers(link.centre) }}" mass="{{ link.mass }}" diaginertia="{{ numbers([link.mass * 0.006] * 3) }}"/>
      <joint name="joint{{ loop.index }}" range="{{ link.lower }} {{ link.upper }}" armature="0.1" damping="{{ joint_damping | default(0) }}"/>
      <geom class="link" size="{{ link.radius }}" fromto="{{ link.shape }}"/>
    {%- endfor %}
      <body name="hand" pos="0 0 {{ flange }}" gravcomp="1">
        <inertial pos="0 0 0.057" mass="0.8" diaginertia="0.002768 0.003149 0.000564"/>
        <geom class="hand" size="0.022 0.055 0.04" pos="0 0 0.04"/>
        <site name="tool" pos="0 0 {{ tool_length }}" group="5"/>
        <camera name="wrist" pos="0.075 0 0.045" xyaxes="0 -1 0 -0.9 0 -0.44" fovy="75"/>
        {%- for side in (1, -1) %}
        <body name="finger{{ loop.index }}" pos="0 {{ side * (stroke + 0.006) }} {{ tool_length - 0.032 }}" gravcomp="1">
          <joint name="finger{{ loop.index }}" type="slide" axis="0 {{ -side }} 0" range="0 {{ stroke }}" damping="320" armature="1"/>
          <geom class="hand" size="0.014 0.006 0.04" mass="0.05"/>
        </body>
        {%- endfor %}
      </body>
    {%- for link in links %}</body>{% endfor %}
    {%- block things %}{% endblock %}
  </worldbody>
  <equality><joint joint1="finger1" joint2="finger2" solref="0.007 1"/></equality>
  <actuator>
    {%- block drives %}{% endblock %}
    <position joint="finger1" kp="5000" forcerange="-30 30"/>
  </actuator>
</mujoco>
