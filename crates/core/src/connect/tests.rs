//! Connection strings, read without connecting.
