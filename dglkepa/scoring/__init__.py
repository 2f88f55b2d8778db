"""The one scorer behind every answer: shortlists, evidence, the ranker and calibration."""
