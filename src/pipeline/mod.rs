//! Checked plans, and the dataflows built from them.
