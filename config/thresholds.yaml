# Written by `confseg calibrate`. Changing any value voids the certificate.
/**:
  ros__parameters:
    thresholds:
      path:
        aleatoric: 0.870849609375
        epistemic: 0.1695556640625
      object:
        aleatoric: 0.883544921875
        epistemic: 0.193115234375
      background:
        aleatoric: 0.908203125
        epistemic: 0.22406005859375
    certificate:
      format: 1
      model: "d0b298042ed5c82b8cd50484d0055fdbf5720fdc434a456c8525ecc48d4f2214"
      digest: "5a6f91d594667214f6c8e3f1f8517da15e0c67d4297e66ae4d40a30dc160fedd"
      method: "certified"
      unit: "frame"
      delta: 0.1
      max_miss: 0.05
      drivable: ["path"]
      obstacles: ["object"]
      runtimes: ["cpu openvino-2026.5.1 fp32 x86_64", "cpu openvino-2026.5.1 bf16 x86_64", "cpu openvino-2026.5.1 int8 x86_64"]
      image_size: "480x360"
      frames: 334
      rides: 3
      other_rides: false
      footage: "other people's"
      labels: "checked"
      ignored: 0.0319
      witness: ""
      classes:
        path:
          alpha: 0.02
          status: "certified"
          coverage: 0.9776
          risk: 0.00713
        object:
          alpha: 0.1
          status: "certified"
          coverage: 0.9306
          risk: 0.06116
        background:
          alpha: 0.02
          status: "certified"
          coverage: 1.0
          risk: 0.00862
      drift:
        format: 1
        high: [5.4487, 4.8361, 3.6912, 0.5089, 0.6018, 0.7276, 0.3865, 0.932]
        low: [3.1253, 3.2043, 1.7944, -0.0911, 0.3018, 0.0276, -0.3135, 0.232]
        rides: 3
        usual: [4.5698, 4.2361, 3.0912, 0.2089, 0.4518, 0.3776, 0.0365, 0.582]
