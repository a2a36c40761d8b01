"""OpenPose for rigid things: confidence maps, part affinity fields and matching."""
