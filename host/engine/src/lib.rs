//! Check, plan and run.
