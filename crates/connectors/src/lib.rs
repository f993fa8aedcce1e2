//! What actions do outside the engine: HTTP calls and scripts.
