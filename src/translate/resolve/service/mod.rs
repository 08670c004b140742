//! Services: as backends, and as they publish themselves by annotation.

pub mod backend;
pub mod expose;
