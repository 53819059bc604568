{#- A square nut with a handle, and two square pegs. The hole is 13.5 mm wider than a peg. -#}
{% extends "pose_control.xml" %}
{% block parts %}
    {%- for x, y in pegs %}
    <geom class="fixed" size="0.016 0.016 {{ peg_height / 2 }}" pos="{{ x }} {{ y }} {{ peg_height / 2 }}"/>
    {%- endfor %}
    <body name="nut">
      <freejoint name="nut"/>
      {%- for side in (1, -1) %}
      <geom type="box" size="0.0105 0.04375 0.01" pos="{{ side * 0.03325 }} 0 0" mass="0.015" contype="1" friction="0.3"/>
      <geom type="box" size="0.02275 0.0105 0.01" pos="0 {{ side * 0.03325 }} 0" mass="0.01" contype="1" friction="0.3"/>
      {%- endfor %}
      <geom type="box" size="0.025 0.016 0.01" pos="{{ -handle }} 0 0" mass="0.02" contype="1" conaffinity="2" condim="4"/>
    </body>
{% endblock %}
