"""ringdown and TOAST, for the drills."""

# By its folder in PROGRAMS: the function that fills that folder, then what the build depends on.
BUILDS = {}
