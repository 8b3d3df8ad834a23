"""Running a model: the segmenter, its thresholds and its back ends."""
