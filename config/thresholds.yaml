# Written by `confseg calibrate`. Changing any value voids the certificate.
/**:
  ros__parameters:
    thresholds:
      path:
        aleatoric: 0.847412109375
        epistemic: 0.1441650390625
      object:
        aleatoric: 0.885498046875
        epistemic: 0.16192626953125
      background:
        aleatoric: 0.88623046875
        epistemic: 0.15460205078125
    certificate:
      format: 1
      model: "73e8bce77b95a464f0e9b4fcef1b8ca2508660509c5794f1e3ed52d5292fe832"
      digest: "74a3c6984b3cad50696d8afde1d8be6ea171bdaad72502b995057e73f4c74ee1"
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
          coverage: 0.958
          risk: 0.00533
        object:
          alpha: 0.1
          status: "certified"
          coverage: 0.8219
          risk: 0.05795
        background:
          alpha: 0.02
          status: "certified"
          coverage: 0.9794
          risk: 0.00723
      drift:
        format: 1
        high: [5.4487, 4.8361, 3.6912, 0.5089, 0.8255, 0.7297, 0.3889, 0.9291]
        low: [3.1253, 3.2043, 1.7944, -0.0911, 0.5255, 0.0297, -0.3111, 0.2291]
        rides: 3
        usual: [4.5698, 4.2361, 3.0912, 0.2089, 0.6755, 0.3797, 0.0389, 0.5791]
