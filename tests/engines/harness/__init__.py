"""Downloads, starts and controls Skep and the real engines. See docs/development/testing.md."""
