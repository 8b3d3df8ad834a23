# Written by `confseg calibrate`. Changing any value voids the certificate.
/**:
  ros__parameters:
    thresholds:
      path:
        aleatoric: 0.84814453125
        epistemic: 0.14447021484375
      object:
        aleatoric: 0.885986328125
        epistemic: 0.1622314453125
      background:
        aleatoric: 0.88623046875
        epistemic: 0.15472412109375
    certificate:
      format: 1
      model: "6bc3562cf8386341abd0fb2bc8a835b77552ecba741a6ff053a3f8a51bafdff6"
      digest: "bde2b1bcbf62432ec65c3f641a10a4ef575f08a36ac1a1b3f81a2ac760d06d53"
      method: "certified"
      unit: "frame"
      delta: 0.1
      max_miss: 0.05
      drivable: ["path"]
      obstacles: ["object"]
      runtimes: ["cpu openvino-2026.5.1 bf16 x86_64", "cpu openvino-2026.5.1 fp32 x86_64"]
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
          coverage: 0.9575
          risk: 0.00529
        object:
          alpha: 0.1
          status: "certified"
          coverage: 0.822
          risk: 0.05783
        background:
          alpha: 0.02
          status: "certified"
          coverage: 0.9793
          risk: 0.00749
      drift:
        format: 1
        high: [5.4487, 4.7361, 3.6498, 0.7891, 0.6799, 0.3597, 0.8796]
        low: [3.1253, 3.2043, 1.7944, 0.597, 0.06, -0.2613, 0.2796]
        rides: 3
        usual: [4.5698, 4.2361, 3.0912, 0.677, 0.3799, 0.0387, 0.5796]
