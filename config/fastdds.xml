<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS for large images. Its default shared-memory segment, 512 KB, is smaller than one frame.
  A segment belongs to the writer, so set these for the camera's process as well as for the node:

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml    # Humble, Jazzy
    export FASTDDS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml     # later releases

  Each process takes 48 MB of /dev/shm, two 4K frames; a container needs more than Docker gives.
  On Humble, the UDP transport below listens on every interface even with ROS_LOCALHOST_ONLY=1:
  give it an interfaceWhiteList of 127.0.0.1 if you rely on that variable.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>50331648</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!-- A starting process can miss a peer's greeting, and waits for the next: 3 s by default. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
