{#- A cube and three bowls, with DROID's joint controller. -#}
{% extends "fr3.xml" %}
{% block things %}
    {%- for name, bowl in bowls.items() %}
    <body name="{{ name }}" mocap="true">
      <geom class="fixed" type="cylinder" size="{{ bowl_radius }} {{ bowl_floor / 2 }}" pos="0 0 {{ bowl_floor / 2 }}" rgba="{{ bowl.rgba }}"/>
      {%- for angle, x, y in rim %}
      <geom class="fixed" size="0.003 {{ bowl_radius * 0.42 }} 0.018" pos="{{ x }} {{ y }} 0.018" euler="0 0 {{ angle }}" rgba="{{ bowl.rgba }}"/>
      {%- endfor %}
    </body>
    {%- endfor %}
    <body name="cube">
      <freejoint name="cube"/>
      <geom name="cube" type="box" size="{{ numbers([cube_half] * 3) }}" mass="0.05" rgba="0.1 0.75 0.25 1" contype="1" conaffinity="2" condim="4"/>
    </body>
{% endblock %}
{% block drives %}
    {%- for link in links %}
    <position joint="joint{{ loop.index }}" kp="{{ link.stiffness }}" kv="{{ link.damping }}" forcerange="-{{ link.torque }} {{ link.torque }}"/>
    {%- endfor %}
{% endblock %}
