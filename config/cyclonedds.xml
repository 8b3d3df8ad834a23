<?xml version="1.0" encoding="UTF-8"?>
<!--
  Cyclone DDS for large images: a receive buffer that holds several frames. The kernel caps it, and
  Cyclone refuses to start under a lower cap, so raise that first:

    sudo sysctl -w net.core.rmem_max=67108864
    export CYCLONEDDS_URI=file:///path/to/cyclonedds.xml
-->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <MaxMessageSize>65500B</MaxMessageSize>
    </General>
    <Internal>
      <SocketReceiveBufferSize min="32MB"/>
    </Internal>
  </Domain>
</CycloneDDS>
