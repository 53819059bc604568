<?xml version="1.0" encoding="UTF-8"?>
<!-- For a camera driver that publishes large frames, which overflow Fast DDS's default
     512 KiB segment and are lost or late. Name this file in the driver's FASTRTPS_DEFAULT_PROFILES_FILE.
     The driver is then reachable from this computer only. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_frames</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <maxMessageSize>16777216</maxMessageSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="camera_driver" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_frames</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
