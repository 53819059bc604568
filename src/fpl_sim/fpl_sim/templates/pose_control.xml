{#- The FR3 with a spring and damper between its tool and a commanded pose. -#}
{% extends "fr3.xml" %}
{% block things %}
    <site name="base"/>
    <site name="downwards" quat="0 1 0 0"/>
    {%- block parts %}{% endblock %}
{% endblock %}
{% block drives %}
    {%- for gear in ("1 0 0", "0 1 0", "0 0 1") %}
    <position site="tool" refsite="base" gear="{{ gear }} 0 0 0" kp="2500" kv="250" forcerange="-150 150"/>
    {%- endfor %}
    {%- for gear in ("1 0 0", "0 1 0", "0 0 -1") %}
    <position site="tool" refsite="downwards" gear="0 0 0 {{ gear }}" kp="150" kv="12"/>
    {%- endfor %}
{% endblock %}
