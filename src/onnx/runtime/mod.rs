//! ONNX Runtime: finding or installing it, choosing a device, and running graphs.
//!
//! Nothing here happens until a neural model is used. A process loads one copy of the library, once.

mod cuda;
mod device;
mod error;
mod install;
mod outcome;
mod replay;
mod session;
mod start;
mod stepper;

pub use device::{Device, DeviceChoice, Runtime};
pub use error::{RuntimeError, TELEMETRY_VARIABLE};
pub use outcome::Rates;
pub use session::Session;
pub use start::RuntimeOptions;
pub use stepper::Stepper;
