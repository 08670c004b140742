//! Test surroundings.
