{#- Bread and a can on the table, and a bin of four compartments. -#}
{% extends "pose_control.xml" %}
{% block parts %}
    {%- for place in (-1, 0, 1) %}
    <geom class="fixed" size="0.004 {{ depth }} 0.025" pos="{{ x + place * width }} {{ y }} 0.025"/>
    <geom class="fixed" size="{{ width }} 0.004 0.025" pos="{{ x }} {{ y + place * depth }} 0.025"/>
    {%- endfor %}
    <body name="bread">
      <freejoint name="bread"/>
      <geom type="box" size="0.024 0.02 {{ heights.bread }}" mass="0.03" contype="1" conaffinity="3" condim="4"/>
    </body>
    <body name="can">
      <freejoint name="can"/>
      <geom type="cylinder" size="0.025 {{ heights.can }}" mass="0.03" contype="1" conaffinity="3" condim="4"/>
    </body>
{% endblock %}
