<?xml version="1.0"?>
<robot name="robot_{{ number }}">
  <webots>
    <!-- The driver would switch these off whenever their own topics lost a subscriber. -->
{% for device in devices %}
    <device reference="{{ device }}"><ros><enabled>false</enabled></ros></device>
{% endfor %}
    <plugin type="{{ module }}.Plugin">
      <number>{{ number }}</number>
      <socket>{{ socket }}</socket>
      <period>{{ period }}</period>
      <sensors>{{ devices | join(",") }}</sensors>
    </plugin>
  </webots>
</robot>
