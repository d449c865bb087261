"""The pages' widgets. Each page has a package, which imports only `shared`.

- Training runs in a child process, as a solver can hold the GIL for seconds. One stands by, with
  its libraries loaded, wherever training is a click away.
- A control that shows something of the study goes through `shared.controls.bound`, so that a
  lagging browser cannot undo a change.
- Downloads come from the app's own route, in `shared.downloads`.
- A few styles name Streamlit's elements. So its version is bounded, and a browser test fails if
  they no longer apply.
"""
